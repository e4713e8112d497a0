/* What all programs share with user space. Each other folder has a types.h for its own. */
#pragma once

#include <stdbool.h>
#include <linux/types.h>

#define NAME_SIZE 16
#define UNIX_PATH_SIZE 108

/* Fibonacci hashing: the high bits depend on all of the number's. */
#define SCATTERED(number) ((__u64)(number)*0x9e3779b97f4a7c15)

/* For a member that changes often, beside those that every event reads. */
#define __own_cache_line __attribute__((aligned(64)))

/* See table.h. */
struct table_home {
	__u64 inverted_key; /* 0 if it is free */
	__s64 displaced;    /* entries that found it taken */
};

struct settings {
	__u32 cpu_count; /* possible CPUs */
	__u32 jiffy_ns;
	bool explain_waits; /* with causes, their stacks, and preemptors */
};

/* Both are 0 until the window opens. */
struct window_times {
	__u64 start_ns, end_ns;
};

enum loss {
	LOSS_SAMPLES,
	LOSS_THREADS,
	LOSS_THREAD_EXITS,
	LOSS_CONNECTIONS,
	LOSS_REQUESTS,
	LOSS_WAIT_CAUSES,
	LOSS_WAIT_STACKS,
	LOSS_HEAP_SITES,
	LOSS_HEAP_STACKS,
	LOSS_LIVE_BLOCKS,
	LOSS_COUNTER_READINGS,
	LOSS_SURVEY_RECORDS,
	LOSS_TRACE_EVENTS,
	LOSS_JOB_EVENTS,
	LOSSES
};

enum tally {
	/* Open calls of --request: +1 on one CPU may meet its -1 on another, so only sums make
	 * sense. */
	TALLY_MARKED_IN_FLIGHT,
	TALLY_IN_FLIGHT_OFFSET_NS, /* see evidence.in_flight_offset_s */
	TALLY_SYSCALL_HOOKS,	   /* for any process on the machine */
	TALLY_TARGET_SYSCALL_HOOKS,
	TALLY_BURST_REQUESTS, /* read in a burst of the syscall hooks, weighted */
	TALLY_MISSED_SWITCHES,
	TALLY_COUNTER_READ_NS,
	TALLY_HEAP_PROBES,
	TALLY_HEAP_RUNS, /* a thread's first allocation in a burst, or after a wait */
	TALLY_HEAP_OLDER_FREED,
	TALLY_HEAP_C_LIBRARY, /* hits on its own malloc family */
	TALLY_HEAP_REQUESTS,  /* read by the process whose allocations were being counted */
	TALLY_PIPELINED,
	TALLY_TLS_HANDSHAKES,
	TALLY_MARKER_PROBES, /* of --request or of --tls, which exclude each other */
	TALLY_UNANSWERED_READS,
	TALLY_UNASKED_WRITES,
	TALLY_UPSTREAM_ROUND_TRIPS,
	TALLY_CUT_AT_START,
	TALLY_NEVER_ANSWERED, /* abandoned, and then closed without a reply */
	TALLY_PAUSES, /* a thread kept a request waiting for LEAST_PAUSE_NS, and answered none */
	TALLY_PAUSES_NS,
	TALLIES
};

/* What the hooks spend their time on. See cost.h. */
enum cost {
	COST_SOCKETS,  /* or the syscall that marks requests */
	COST_SWITCHES, /* with the wakes */
	COST_TIMING,
	COST_TRACING,
	COST_CPU_STACKS,
	COST_WAIT_STACKS,
	COST_HEAP_STACKS,
	COSTS
};

#define TIMED_RUN_EVERY 61 /* a prime, which falls in step with no cycle of calls */

struct cost_sum {
	__u64 runs, ns;
};

struct cpu_counts {
	__s64 tallies[TALLIES];
	__u64 losses[LOSSES];
	struct cost_sum costs[COSTS];
	__u64 spent_ns;		/* on work that is always timed */
	__u64 preemptor_slices; /* still to be charged on this CPU */
	__u32 connections;	/* that it has numbered */
};
