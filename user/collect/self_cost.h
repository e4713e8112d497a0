#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

enum cost {
	COST_SYSCALLS,
	COST_HEAP,
	COST_CPU_STACKS,
	COST_WAIT_STACKS,
	OPTIONAL_COSTS,
	COST_REQUIRED = OPTIONAL_COSTS, /* switches, requests and counters */
	COSTS
};

/* What the hooks added to the target's CPU time. */
struct costs {
	double of_s[COSTS];
};

struct costs costs_of(const struct cpu_counts *counts, double heap_probe_ns,
		      const struct profile *profile);
double costs_total_s(const struct costs *costs);

/* Fills profile->self_cost but for startup_s, from the rest of the finished profile. */
void self_cost_report(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		      double heap_probe_ns, struct profile *profile);
/* With its memory of the moment. `counts` are those of the interval alone. */
void self_cost_so_far(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		      double heap_probe_ns, struct profile *interval);
