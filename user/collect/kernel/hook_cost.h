/* What the hooks add to the target's CPU time, from their own timing. See bpf/base/cost.h. */
#pragma once

#include <stdbool.h>

#include "collect/kernel/skeleton.h"

/* The quickest of some calls of perfbpf's own, with hooks and without. All zeroes is a new one. */
struct call_times {
	double quickest_ns[2]; /* by whether the hooks were attached */
	int trials[2];
};

/* Each takes about 0.1 ms the first few times, and nothing after that. */
void call_times_add_syscalls(struct call_times *times, bool attached);
void call_times_add_reads(struct call_times *times, bool attached);
/* What the hooks added to a call. */
double call_times_added_ns(const struct call_times *times);
/* What it takes to read the clock, timed anew. */
double clock_reading_ns(void);

/* `dispatch_ns` is the way from a tracepoint to its program and back, which no hook can time. */
double hook_cost_ns(const struct cpu_counts *counts, enum cost cost, double dispatch_ns,
		    double target_cpu_s);
