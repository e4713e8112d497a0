/* From readings to counts: scaling, and the checks that a count can be true. No I/O. */
#pragma once

#include "bpf/counters/types.h"
#include "profile/profile.h"

/* What is known of a counter apart from any process. */
struct counter_health {
	const char *failure; /* why it has no value; NULL if it has */
	double share; /* of the time on the hardware, where the readings do not tell; else 1 */
};

void counter_sums_add(struct counter_sums *sum, const struct counter_sums *part);
/* `machine` is what the counter read on all CPUs, for all processes. */
struct counter_health counter_health_of(const struct counter_reading *machine, bool reads_times);
/* Gives a failure to each counter whose count in `sums` is missing or cannot be true. */
void counter_sums_judge(const struct counter_sums *sums, struct counter_health health[COUNTERS]);
/* Fills the hardware's members of `counters`, and counted_share. */
void counter_sums_fill(const struct counter_sums *sums,
		       const struct counter_health health[COUNTERS], struct counters *counters);
