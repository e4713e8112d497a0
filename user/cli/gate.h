/* What --budget, --budgets and --baseline hold a profile to, saved or just taken. */
#pragma once

#include <stdio.h>

#include "analyze/check/baseline.h"
#include "analyze/check/budget.h"

#define STATUS_BROKEN 1

struct gate_options {
	VEC(const char *) budgets, files;
	const char *baseline;
	double tolerance; /* a share; NAN if it was not given */
};

struct gate {
	budget_list budgets;
	bool has_baseline;
	struct run_costs baseline;
	double tolerance;
};

/* Reads the files and checks the keys. After a failure there is nothing to free. */
int gate_open(const struct gate_options *options, struct gate *gate, struct error *err);
void gate_free(struct gate *gate);
#define AUTO_GATE __attribute__((cleanup(gate_free)))
bool gate_is_empty(const struct gate *gate);
/* Prints the results. Returns 0, STATUS_BROKEN, or -1 if some could not be checked. */
int gate_apply(const struct gate *gate, const struct profile *profile, FILE *out, bool json,
	       struct error *err);
