/* Reads, from /proc and the cgroup files alone, how close some processes are to their limits. */
#pragma once

#include <sys/types.h>

#include "collect/cgroups/mounts.h"

/* All zeroes: nothing was read. */
struct usage {
	double used, limit;
	char owner[512];
};

/* Of each kind, the one that is closest to its limit. */
struct limits {
	struct usage cgroup_memory, machine_memory; /* bytes, less the cache that can be dropped */
	struct usage fds;
	struct usage tasks, machine_tasks; /* the first is a cgroup's or a user's */
};

struct limited_cgroup;

/* All zeroes is a new one. */
struct limits_reader {
	cgroup_mount_vec mounts;
	VEC(struct limited_cgroup) cgroups;
};

/*
 * Replaces those members of `limits` that are now closer to their limit, so that zeroes get the
 * present. Once all the processes are gone, it reads the cgroups in which it saw them last.
 */
void limits_read(struct limits_reader *reader, const pid_t *pids, size_t count,
		 struct limits *limits);
void limits_reader_free(struct limits_reader *reader);

/* Soft limits: INFINITY if there is none, and 0 if the process is gone. */
struct rlimits {
	double fds, tasks, stack_bytes;
};

struct rlimits rlimits_of(pid_t pid);

double usage_share(const struct usage *usage);
/* Takes the figures and the owner's name, if they are closer to a limit than what it has. */
void usage_offer(struct usage *usage, double used, double limit, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
