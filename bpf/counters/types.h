/* What the programs that read hardware counters share with user space. */
#pragma once

#include "bpf/base/types.h"

enum counter {
	COUNTER_CYCLES,
	COUNTER_INSTRUCTIONS,
	COUNTER_CACHE_REFERENCES,
	COUNTER_CACHE_MISSES,
	COUNTER_L1D_LOADS,
	COUNTER_L1D_MISSES,
	COUNTER_BRANCHES,
	COUNTER_BRANCH_MISSES,
	COUNTERS
};

struct counter_settings {
	__u32 opened;	  /* a bit for each counter */
	bool reads_times; /* bpf_perf_event_read_value() is allowed */
};

/* Laid out as struct bpf_perf_event_value, and as read(2) gives a perf event with both times. */
struct counter_reading {
	__u64 count, enabled_ns, running_ns;
};

/* Of one process. A time slice that was read with a chance of 1 in N counts N times. */
struct counter_sums {
	struct counter_reading of[COUNTERS];
	__u64 ran_ns;		    /* every slice */
	__u64 read_ns, weighted_ns; /* those that were read: once each, and N times */
};
