/*
 * How much of the target ran before it could be probed. A uprobe is for one process, which must
 * exist by then, and perfbpf holds no child back to wait for it.
 */
#pragma once

#include <uthash.h>

#include "collect/target/thread_table.h"

struct probed_process {
	pid_t pid;
	uint64_t late_ns; /* the most CPU time that it used without all its probes */
	bool has_probes;
	UT_hash_handle hh;
};

struct unprobed {
	struct probed_process *processes;
};

/* Adds the process if it is new. */
void unprobed_add(struct unprobed *unprobed, pid_t pid, uint64_t late_ns);
/* The same, for one that has just been given probes. */
void unprobed_add_attached(struct unprobed *unprobed, pid_t pid, uint64_t late_ns);
/* Of its CPU time: 1 if it never had a probe. */
double unprobed_share_of(const struct unprobed *unprobed, const struct member *member);
bool unprobed_knows(const struct unprobed *unprobed, pid_t pid);
/* In CPU time. A process that was never added misses its first `newcomer_ns`. */
double unprobed_s(const struct unprobed *unprobed, const struct thread_table *threads,
		  double newcomer_ns);
void unprobed_free(struct unprobed *unprobed);
