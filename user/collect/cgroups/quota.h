/* The limits that a process's cgroups set, in version 1 or 2. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "collect/cgroups/mounts.h"

#define MAX_NESTED_LIMITS 16

struct cgroup_limits {
	const char *path; /* borrowed from the place */
	double tightest;  /* 0 if there is none */
	struct cgroup_limit {
		double value;
		uint64_t cgroup_id; /* the inode of the cgroup that sets it */
	} items[MAX_NESTED_LIMITS]; /* from `path` up to the root */
	size_t len;
};

/* In cores. */
struct cgroup_limits cgroup_cpu_quotas(const cgroup_mount_vec *mounts,
				       const struct cgroup_place *place);
/* The tightest up to the root: 0 or about 2^63 if there is none, and -1 if the process is gone. */
double cgroup_memory_limit_bytes(pid_t pid);
