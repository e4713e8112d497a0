#pragma once

#include "bpf/task/thread.h"

#define LEAST_PREEMPTION_NS (100 * NS_PER_US)
#define STARVATION_NS NS_PER_MS
#define PREEMPTOR_SLICES 16
#define PREEMPTOR_STEP_SHIFT 6
#define LARGEST_STEP_NS (8 * NS_PER_MS)

/* Charges the current task for its time slice, up to a limit, `sixteenths` / 16 times. */
int charge_preemptor(__u64 longest_ns, __u64 sixteenths);

/* Of a thread that is often preempted, one wait stands for all those in a step. */
static __always_inline __u64 preemptor_step_ns(const struct thread *thread)
{
	return min_u64(thread->totals.runnable_ns >> PREEMPTOR_STEP_SHIFT, LARGEST_STEP_NS);
}

/*
 * Only the task that hands over the CPU is known to have been in the way. After a long wait, those
 * that get the next time slices on that CPU are taken to be the others.
 */
static __always_inline void note_preemptor(struct thread *thread, __u64 runnable_ns)
{
	if (runnable_ns < LEAST_PREEMPTION_NS)
		return;

	struct cpu_counts *counts = runnable_ns >= STARVATION_NS ? only_entry(&cpu_counts) : NULL;

	if (counts)
		counts->preemptor_slices = PREEMPTOR_SLICES;
	thread->preempted_ns += runnable_ns;
	if (thread->preempted_ns < preemptor_step_ns(thread))
		return;
	charge_preemptor(runnable_ns, 16 * thread->preempted_ns / runnable_ns);
	thread->preempted_ns = 0;
}

static __always_inline void note_later_preemptor(void)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (counts && counts->preemptor_slices) {
		counts->preemptor_slices--;
		charge_preemptor(FOREVER_NS, 16);
	}
}
