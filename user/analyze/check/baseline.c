#include "analyze/check/baseline.h"

#include <math.h>

#include "profile/stacks.h"
#include "profile/syscall_bursts.h"
#include "util/alloc.h"

#define ROUNDING 1e-9 /* a change of exactly the tolerance holds */

static const struct {
	const char *name, *to_measure;
} kinds[COST_KINDS] = {
	[COST_CPU] = { "cpu_ms", "it needs requests" },
	[COST_ALLOCATIONS] = { "allocations", "use --heap exact" },
	[COST_SYSCALLS] = { "syscalls", "use --syscalls exact" },
	[COST_INSTRUCTIONS] = { "instructions", "it needs a hardware counter of its own" },
};

static double known(int64_t count)
{
	return count < 0 ? NAN : (double)count;
}

static struct run_cost allocations(const struct heap *heap)
{
	struct run_cost cost = { known(heap->count), 0 };

	if (heap->mode == HEAP_MODE_SAMPLED)
		cost.margin = heap->count > 0 && heap->count_error >= 0
				      ? (double)heap->count_error / cost.total
				      : INFINITY;
	return cost;
}

/*
 * The profile has no error for sampled calls. Under requests, this allows for bursts that vary by
 * as much as their mean, and for the few calls and requests that they saw. Other work may come in
 * flurries that most bursts miss.
 */
static struct run_cost syscalls(const struct profile *profile, double requests)
{
	struct run_cost cost = { vec_sum(row, &profile->syscalls, known(row->count)), 0 };

	if (profile->syscalls_mode == SYSCALLS_EXACT)
		return cost;
	if (profile->syscalls_mode != SYSCALLS_SAMPLED)
		return (struct run_cost){ NAN, 0 };
	cost.margin = INFINITY;
	if (requests > 0 && cost.total > 0 && profile->window.seconds > 0)
		cost.margin = 2 * sqrt(1 / (SYSCALL_BURSTS_PER_S * profile->window.seconds) +
				       (1 / cost.total + 1 / requests) * SYSCALL_BURST_WEIGHT);
	return cost;
}

/* A counter that shared the hardware was scaled: what it did not see is the margin. */
static struct run_cost instructions(const struct counters *counters)
{
	return (struct run_cost){ known(counters->instructions),
				  counters->counted_share < 1 ? 1 - counters->counted_share : 0 };
}

struct run_costs run_costs_of(const struct profile *profile)
{
	double requests = profile->requests.seen ? fmax(known(profile->requests.count), 0) : 0;
	double cpu_ms = requests > 0 ? profile->requests.demand_ms * requests : NAN;

	return (struct run_costs){
		.of = { [COST_CPU] = { cpu_ms, 0 },
			[COST_ALLOCATIONS] = allocations(&profile->heap),
			[COST_SYSCALLS] = syscalls(profile, requests),
			[COST_INSTRUCTIONS] = instructions(&profile->counters) },
		.requests = requests,
		.window_s = profile->window.seconds,
		.timed = profile->window.ended_by == ENDED_BY_DURATION,
		.heap_trapped = profile->heap.mode == HEAP_MODE_EXACT ||
				profile->heap.mode == HEAP_MODE_LIVE,
	};
}

static void conclude(struct baseline_result *result, enum outcome outcome, char *note)
{
	result->outcome = outcome;
	result->note = note;
}

static void skip_as_uncertain(struct baseline_result *result, enum cost_kind kind)
{
	conclude(result, OUTCOME_SKIPPED,
		 xasprintf("sampling leaves it too uncertain for the tolerance; %s",
			   kinds[kind].to_measure));
}

/* Where both runs were sampled, chance decides which of them gets an estimate. */
static void explain_gap(struct baseline_result *result, enum cost_kind kind, bool both_sampled)
{
	if (isnan(result->before) && isnan(result->after))
		conclude(result, OUTCOME_SKIPPED,
			 xasprintf("neither profile measured it; %s", kinds[kind].to_measure));
	else if (both_sampled)
		skip_as_uncertain(result, kind);
	else
		conclude(
			result, OUTCOME_UNMEASURED,
			xasprintf("only %s %s; take both in the same way",
				  isnan(result->after) ? "the baseline" : "this profile",
				  result->per_request ? "measured it per request" : "measured it"));
}

/* It holds or breaks only if all that the margins leave open is on one side of the tolerance. */
static void judge(struct baseline_result *result, enum cost_kind kind, double margin,
		  double tolerance)
{
	result->change = result->after == result->before ? 0 : result->after / result->before - 1;
	result->margin = margin == 0 || isinf(margin) ? margin : margin * (1 + result->change);
	if (result->change - result->margin > tolerance + ROUNDING)
		result->outcome = OUTCOME_BROKEN;
	else if (!(result->change + result->margin <= tolerance + ROUNDING))
		skip_as_uncertain(result, kind);
	if (result->outcome != OUTCOME_SKIPPED && tolerance > 0)
		result->utilization = fmax(result->change, 0) / tolerance;
	if (result->outcome == OUTCOME_OK && result->utilization + ROUNDING >= ALERT_UTILIZATION)
		result->outcome = OUTCOME_WARNING;
}

static char *caveat(const struct run_costs *before, const struct run_costs *after,
		    enum cost_kind kind)
{
	if (kind == COST_CPU && before->heap_trapped != after->heap_trapped)
		return xstrdup("only one run paid for a probe on every allocation");
	if (after->requests == 0 && (before->timed || after->timed))
		return xasprintf("totals of %.3g s and %.3g s, which need not hold the same work",
				 before->window_s, after->window_s);
	return NULL;
}

static double figure_of(const struct run_costs *run, enum cost_kind kind, bool per_request)
{
	if (!per_request)
		return run->of[kind].total;
	return run->requests > 0 ? run->of[kind].total / run->requests : NAN;
}

void baseline_compare(const struct run_costs *before, const struct run_costs *after,
		      double tolerance, struct gate_report *report)
{
	report->tolerance = tolerance;
	for (enum cost_kind kind = 0; kind < COST_KINDS; kind++) {
		bool per_request = kind == COST_CPU || before->requests > 0 || after->requests > 0;
		double margins[] = { before->of[kind].margin, after->of[kind].margin };
		struct baseline_result *result = vec_push(&report->baseline);

		*result = (struct baseline_result){
			.name = kinds[kind].name,
			.per_request = per_request,
			.before = figure_of(before, kind, per_request),
			.after = figure_of(after, kind, per_request),
			.change = NAN,
			.margin = NAN,
			.utilization = NAN,
		};
		if (isnan(result->before) || isnan(result->after)) {
			explain_gap(result, kind, margins[0] > 0 && margins[1] > 0);
			continue;
		}
		judge(result, kind, hypot(margins[0], margins[1]), tolerance);
		if (!result->note)
			result->note = caveat(before, after, kind);
	}
}
