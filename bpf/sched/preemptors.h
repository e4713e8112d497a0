#pragma once

#include "bpf/base/common.h"

#define LEAST_PREEMPTION_NS (100 * NS_PER_US)
#define STARVATION_NS NS_PER_MS
#define PREEMPTOR_SLICES 16

/* Charges the current task for its time slice, up to a limit. */
int charge_preemptor(__u64 longest_ns);

/*
 * Only the task that hands over the CPU is known to have been in the way. After a long wait, those
 * that get the next time slices on that CPU are taken to be the others.
 */
static __always_inline void note_preemptor(__u64 runnable_ns)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (!counts)
		return;
	if (runnable_ns >= STARVATION_NS)
		counts->preemptor_slices = PREEMPTOR_SLICES;
	if (runnable_ns >= LEAST_PREEMPTION_NS)
		charge_preemptor(runnable_ns);
}

static __always_inline void note_later_preemptor(void)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (counts && counts->preemptor_slices) {
		counts->preemptor_slices--;
		charge_preemptor(FOREVER_NS);
	}
}
