/* What holding a profile to budgets and to a baseline found. */
#pragma once

#include <stdbool.h>

#include "util/vec.h"

enum outcome {
	OUTCOME_OK,
	OUTCOME_WARNING, /* it holds, at a utilization of ALERT_UTILIZATION or more */
	OUTCOME_BROKEN,
	OUTCOME_SKIPPED, /* only against a baseline */
	OUTCOME_UNMEASURED,
	OUTCOMES
};

/* A number that is not known, or has no meaning, is NAN. */
struct budget_result {
	const char *key, *relation; /* the rule's own */
	double limit, value, utilization;
	enum outcome outcome;
	char *note; /* or NULL */
};

struct baseline_result {
	const char *name;
	bool per_request;
	double before, after;
	double change, margin; /* shares of `before`; the half-width of what sampling leaves open */
	double utilization;    /* of the tolerance */
	enum outcome outcome;
	char *note; /* or NULL */
};

struct gate_report {
	VEC(struct budget_result) budgets;
	VEC(struct baseline_result) baseline;
	double tolerance; /* a share */
};

struct gate_tally {
	size_t of[OUTCOMES];
	/* OUTCOME_OK, OUTCOME_BROKEN, or OUTCOME_UNMEASURED, which is also having checked nothing.
	 */
	enum outcome overall;
};

struct gate_tally gate_tally(const struct gate_report *report);
void gate_report_free(struct gate_report *report);
