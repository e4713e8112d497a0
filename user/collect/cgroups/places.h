/* The cgroups that the target's processes are in, with the quotas and the owner of each. */
#pragma once

#include <linux/types.h>
#include <uthash.h>

#include "collect/cgroups/owners.h"
#include "collect/cgroups/quota.h"

struct place {
	__u64 key; /* the kernel side's, for one set of cgroups */
	cgroup_place_vec cgroups;
	struct cgroup_limits cpu;
	double first_quota_cores;	  /* cpu.tightest, when the place was met */
	const struct cgroup_owner *owner; /* one owner is one pointer */
	bool owner_settled;
	uint64_t read_ns;
	UT_hash_handle hh;
};

/* All zeroes is an empty one. */
struct places {
	struct place *by_key;
	VEC(struct cgroup_owner *) owners;
	cgroup_mount_vec mounts;
};

/*
 * `pid` is a process in it, or 0 for a place that is known. A new place is read from /proc, and is
 * NULL if the process is gone by then. A known one is brought up to date every few seconds.
 */
const struct place *places_find(struct places *places, __u64 key, pid_t pid);
void places_free(struct places *places);
