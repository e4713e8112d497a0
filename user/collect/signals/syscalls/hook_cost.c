#include "collect/signals/syscalls/hook_cost.h"

#include <math.h>
#include <unistd.h>

#include "util/clock.h"

#define TRIALS 15
#define TRIALS_AT_ONCE 5
#define CALLS 40
/* For the target, the hooks also read the clock and count. */
#define TARGET_OVER_OTHERS 2.0

void hook_cost_measure(struct hook_cost *cost, bool attached)
{
	for (int trial = 0; trial < TRIALS_AT_ONCE && cost->trials[attached] < TRIALS; trial++) {
		uint64_t began_ns = monotonic_ns();

		for (int call = 0; call < CALLS; call++)
			getppid();

		double ns = (double)(monotonic_ns() - began_ns) / CALLS;

		if (!cost->trials[attached]++ || ns < cost->quickest_ns[attached])
			cost->quickest_ns[attached] = ns;
	}
}

double hook_cost_ns(const struct hook_cost *cost)
{
	return TARGET_OVER_OTHERS * fmax(cost->quickest_ns[true] - cost->quickest_ns[false], 0);
}
