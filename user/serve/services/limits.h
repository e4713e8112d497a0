/* Keeps each service's use of memory, descriptors and tasks up to date, at a bounded cost. */
#pragma once

#include "collect/signals/limits/usage.h"
#include "profile/results/service.h"

/* All zeroes is a new one. Only its reader needs freeing. */
struct service_limits {
	struct limits_reader reader;
	double debt_s; /* CPU time that the readings have taken, and not yet earned */
	double stepped_s;
};

/* Reads those that are due, the longest due first, for as long as its allowance lasts. */
void service_limits_step(struct service_limits *limits, struct services *services);
