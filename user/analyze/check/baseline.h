/* Whether a run costs more than an earlier one, by measures that vary little between runs. */
#pragma once

#include "profile/profile.h"
#include "profile/results/gate.h"

#define DEFAULT_TOLERANCE 0.10

enum cost_kind {
	COST_CPU,
	COST_ALLOCATIONS,
	COST_SYSCALLS,
	COST_INSTRUCTIONS,
	COST_KINDS
};

struct run_cost {
	double total;  /* NAN if it was not measured */
	double margin; /* as a share of it: 0 if it is exact, INFINITY if that is unknown */
};

/* All that the comparison needs of a profile, which can be freed. */
struct run_costs {
	struct run_cost of[COST_KINDS];
	double requests; /* 0 if there were none */
	double window_s;
	bool timed;	   /* the clock ended the window, not the work */
	bool heap_trapped; /* at every allocation, which costs the target CPU */
};

struct run_costs run_costs_of(const struct profile *profile);
/* Adds a result for each kind of cost. `tolerance` is a share. */
void baseline_compare(const struct run_costs *before, const struct run_costs *after,
		      double tolerance, struct gate_report *report);
