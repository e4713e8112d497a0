#include "bpf/base/cost.h"

/* Longer than this, it was preempted, or its virtual machine was. */
#define LONGEST_WORK_NS (500 * NS_PER_US)
#define LONGEST_RUN_NS (20 * NS_PER_US)

static __always_inline void add_cost(struct cpu_counts *counts, __u64 cost, __u64 runs, __u64 ns)
{
	if (!window_is_open())
		return;
	/* Not atomic: an estimate can afford to lose a few. */
	counts->costs[bounded(cost, COSTS)].runs += runs;
	counts->costs[bounded(cost, COSTS)].ns += runs * ns;
}

int end_work(__u32 cost, __u64 began_ns)
{
	__u64 ns = bpf_ktime_get_ns() - began_ns;
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (!counts)
		return 0;
	counts->spent_ns += ns;
	add_cost(counts, cost, 1, min_u64(ns, LONGEST_WORK_NS));
	return 0;
}

__u64 begin_run(__u64 now_ns)
{
	const struct cpu_counts *counts = only_entry(&cpu_counts);
	__u64 spent_ns = counts ? counts->spent_ns : 0;

	return (now_ns ?: bpf_ktime_get_ns()) - spent_ns;
}

int end_run(__u32 cost, __u64 begun)
{
	__u64 now_ns = bpf_ktime_get_ns();
	/* The other runs read no clock for this. */
	__u64 clock_ns = bpf_ktime_get_ns() - now_ns;
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (!counts)
		return 0;

	__u64 ns = now_ns - counts->spent_ns - begun - clock_ns;

	add_cost(counts, cost, TIMED_RUN_EVERY, ns < LONGEST_RUN_NS ? ns : 0);
	return 0;
}
