/* What the scheduler hooks share with user space. */
#pragma once

#include "bpf/base/types.h"

struct preemptor_counts {
	__u64 ns;
	__u32 pid;
	bool in_target;
	char name[NAME_SIZE];
};

#define PROBE_CHANGES 64 /* a power of two; user space takes them at least 5 times a second */

/* A keeper placing the uprobes of one file, or removing them. */
struct probe_change_times {
	__u64 from_ns, to_ns; /* by perfbpf's clock; the end is 0 until it has come */
	__u64 cpu_ns;
	__u64 held_ns; /* the longest that a thread of the target waited for it */
};

struct own_stalls {
	__u64 count, total_ns, longest_ns;
	__u64 changes_begun, changes_cpu_ns;
	struct probe_change_times changes[PROBE_CHANGES]; /* a ring, which keepers write */
};
