#include "collect/window/pacer.h"

#include <math.h>

/* An idle target is treated as if it used this much of a core, or all would be thinned. */
#define LEAST_CORES 0.1
/* A signal that takes less of the limit is not worth thinning. */
#define TRIFLE 0.05

static const struct {
	const char *key, *words;
} signals[OPTIONAL_COSTS] = {
	[COST_SYSCALLS] = { "syscalls", "syscall counting" },
	[COST_HEAP] = { "heap", "heap sampling" },
	[COST_CPU_STACKS] = { "cpu_stacks", "CPU sampling" },
	[COST_WAIT_STACKS] = { "wait_stacks", "the sampling of waits' stacks" },
};

/* OPTIONAL_COSTS if none is left that costs more than `least_s`. */
static int costliest(const struct governor *governor, const struct costs *costs, double least_s)
{
	int chosen = OPTIONAL_COSTS;

	for (int signal = 0; signal < OPTIONAL_COSTS; signal++) {
		if (governor->halvings[signal] < MOST_HALVINGS && costs->of_s[signal] > least_s) {
			chosen = signal;
			least_s = costs->of_s[signal];
		}
	}
	return chosen;
}

void governor_decide(struct governor *governor, struct costs costs, double cpu_s, double seconds)
{
	double base_s = fmax(cpu_s, LEAST_CORES * seconds), allowed_s = governor->limit * base_s;

	while (governor->limit > 0 && costs_total_s(&costs) > allowed_s) {
		int signal = costliest(governor, &costs, TRIFLE * allowed_s);

		if (signal == OPTIONAL_COSTS) {
			governor->least = fmax(governor->least, costs_total_s(&costs) / base_s);
			return;
		}
		governor->halvings[signal]++;
		costs.of_s[signal] /= 2;
	}
}

void governor_report(const struct governor *governor, struct profile *profile)
{
	for (int signal = 0; signal < OPTIONAL_COSTS; signal++) {
		int factor = 1 << governor->halvings[signal];

		if (factor == 1)
			continue;
		*vec_push(&profile->self_cost.lowered_rates) =
			(struct named_count){ profile_text(profile, signals[signal].key), factor };
		profile_note(profile, "To keep to --max-overhead %g%%, %s was thinned to 1 in %d.",
			     100 * governor->limit, signals[signal].words, factor);
	}
	if (governor->least > 0)
		profile_note(
			profile,
			"--max-overhead %g%% was not kept: following the target's switches and "
			"requests, which cannot be thinned, cost up to %.1f%%.",
			100 * governor->limit, 100 * governor->least);
}
