/* What the hooks add to a call on this machine, from perfbpf's own calls with and without them. */
#pragma once

#include <stdbool.h>

/* All zeroes is a new one. */
struct hook_cost {
	double quickest_ns[2]; /* of a call, by whether the hooks were attached */
	int trials[2];
};

/* Takes about 0.1 ms the first few times, and nothing after that. */
void hook_cost_measure(struct hook_cost *cost, bool attached);
/* Of both hooks, for one call of the target's. */
double hook_cost_ns(const struct hook_cost *cost);
