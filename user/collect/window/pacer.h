/* --max-overhead: thins the optional signals until the estimated cost is inside the limit. */
#pragma once

#include "collect/self_cost.h"

#define MOST_HALVINGS 10

/* All zeroes but for the limit is a new one. */
struct governor {
	double limit;			       /* a share of the target's CPU time; 0 for none */
	unsigned int halvings[OPTIONAL_COSTS]; /* of each signal's rate, so far */
	double least; /* the highest cost that thinning could not bring inside the limit, or 0 */
};

/* Raises `halvings` by the costs of one interval, costliest signal first. */
void governor_decide(struct governor *governor, struct costs costs, double cpu_s, double seconds);
/* Says what was thinned. */
void governor_report(const struct governor *governor, struct profile *profile);
