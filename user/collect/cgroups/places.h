/* The cgroups that the target's processes are in, and the container or unit that owns each. */
#pragma once

#include <linux/types.h>
#include <uthash.h>

#include "collect/cgroups/containers.h"
#include "collect/cgroups/mounts.h"
#include "collect/cgroups/quota.h"
#include "profile/profile.h"

struct cgroup_owner {
	enum group_kind kind;
	char *name; /* a container's name if its runtime tells it, else its short id */
	char *path; /* of its topmost cgroup, which tells it from every other */
};

struct place {
	__u64 key; /* the kernel side's, for one set of cgroups */
	struct cgroup_limits cpu;
	const struct cgroup_owner *owner; /* one owner is one pointer */
	UT_hash_handle hh;
};

/* All zeroes is an empty one. */
struct places {
	struct place *by_key;
	VEC(struct cgroup_owner *) owners;
	cgroup_mount_vec mounts;
	container_vec containers;
	uint64_t containers_read_ns;
};

/* A new place is read from /proc, once. NULL if `pid` is gone by then, or is 0. */
const struct place *places_find(struct places *places, __u64 key, pid_t pid);
void places_free(struct places *places);
