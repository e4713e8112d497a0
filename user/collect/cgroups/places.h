/* The cgroups that the target's processes are in, each looked up once. */
#pragma once

#include <linux/types.h>
#include <uthash.h>

#include "collect/cgroups/owner.h"
#include "collect/cgroups/quota.h"

struct place {
	__u64 key; /* the kernel side's, for one set of cgroups */
	struct cpu_cgroup cpu;
	const struct cgroup_owner *owner;
	UT_hash_handle hh;
};

struct places {
	struct place *by_key;
	struct cgroup_owners *owners;
};

/* A new place is read from /proc. NULL if `pid` is gone by then, or is 0. */
const struct place *places_find(struct places *places, __u64 key, pid_t pid);
void places_free(struct places *places);
