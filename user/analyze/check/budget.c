#include "analyze/check/budget.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "profile/stacks.h"
#include "util/alloc.h"

static bool is_ceiling(const struct budget_rule *rule)
{
	return rule->relation[0] == '<';
}

static bool holds(const struct budget_rule *rule, double value)
{
	if (value == rule->limit)
		return rule->relation[1] == '=';
	return is_ceiling(rule) == (value < rule->limit);
}

/* 1 at the limit, from either side. Against a limit of 0 or less, a ratio means nothing. */
static double utilization(const struct budget_rule *rule, double value)
{
	if (rule->limit <= 0 || isnan(value))
		return NAN;
	if (is_ceiling(rule))
		return fmax(value / rule->limit, 0);
	return value > 0 ? rule->limit / value : INFINITY;
}

static bool is_estimate(const struct key *key, const struct profile *profile)
{
	if (fnmatch("heap.?(sites.)@(count|bytes|*per_request)", key->plain, FNM_EXTMATCH) == 0)
		return profile->heap.mode == HEAP_MODE_SAMPLED;
	return fnmatch("syscalls.*", key->plain, 0) == 0 &&
	       profile->syscalls_mode == SYSCALLS_SAMPLED;
}

static struct budget_result evaluate(const struct budget_rule *rule, const struct profile *profile)
{
	struct budget_result result = { .key = rule->key.text,
					.relation = rule->relation,
					.limit = rule->limit };

	result.value = key_read(&rule->key, profile, &result.note);
	result.utilization = utilization(rule, result.value);
	if (isnan(result.value)) {
		result.outcome = OUTCOME_UNMEASURED;
		return result;
	}
	if (!holds(rule, result.value))
		result.outcome = OUTCOME_BROKEN;
	else if (result.utilization >= ALERT_UTILIZATION)
		result.outcome = OUTCOME_WARNING;
	if (isinf(result.value))
		result.note = xstrdup("at this rate the limit is never reached");
	else if (is_estimate(&rule->key, profile))
		result.note = xstrdup("an estimate from samples");
	return result;
}

void budgets_evaluate(const budget_list *budgets, const struct profile *profile,
		      struct gate_report *report)
{
	vec_for_each(rule, budgets)
		*vec_push(&report->budgets) = evaluate(rule, profile);
}
