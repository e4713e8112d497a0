#include "analyze/check/budget.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "profile/backlog.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/units.h"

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
	if (fnmatch("requests.response_ms.*", key->plain, 0) == 0)
		return profile->requests.untimed > 0;
	return fnmatch("syscalls.*", key->plain, 0) == 0 &&
	       profile->syscalls_mode == SYSCALLS_SAMPLED;
}

/* The share of the requests that may be slower than that figure of R; NAN for another key. */
static double tail_share(const struct key *key)
{
	static const struct {
		const char *key;
		double share;
	} tails[] = { { "requests.response_ms.mean", 0.05 },
		      { "requests.response_ms.p50", 0.5 },
		      { "requests.response_ms.p95", 0.05 },
		      { "requests.response_ms.p99", 0.01 },
		      { "requests.response_ms.max", 0 } };
	__auto_type tail = array_find(each, tails, strcmp(each->key, key->plain) == 0);

	return tail ? tail->share : NAN;
}

/* R is that of the requests that were answered, and timed. The others may have broken the limit. */
static void doubt_response_time(struct budget_result *result, double tail,
				const struct profile *profile)
{
	const struct requests *requests = &profile->requests;
	const struct backlog *backlog = &profile->backlog;
	struct open_requests open = open_requests_sum(backlog_unread(backlog), backlog->held);
	double allowed = tail * (double)requests->count;
	bool is_hung = profile->verdict.health == HEALTH_HUNG;

	if (is_hung)
		open = backlog_open(backlog);
	if (backlog->seen && open.oldest_s * MS_PER_S > result->limit &&
	    (is_hung || !tail || (double)open.old > allowed)) {
		result->outcome = OUTCOME_BROKEN;
		result->note = xasprintf("a request had no reply after %.3g s", open.oldest_s);
		return;
	}
	if (backlog->seen && backlog_open(backlog).oldest_s * MS_PER_S > result->limit &&
	    (profile->verdict.health == HEALTH_UNKNOWN ||
	     ((double)open.count > allowed &&
	      fmin(open.oldest_s, backlog->quiet_s) * MS_PER_S > result->limit)))
		result->note = xstrdup("the window ended with requests that had waited for longer");
	else if (profile->verdict.health == HEALTH_OVERLOADED &&
		 (double)backlog->refused + (double)backlog->abandoned > allowed)
		result->note = xstrdup(
			"the server is overloaded, and R leaves out those that it never answered");
	else if (requests->untimed > 0 && !(requests->timed_from_ms > 0) && tail < 0.5)
		result->note = xstrdup(
			"this profile was timed in bursts, which miss stalls; take it again");
	else if (requests->untimed > 0 && !tail && result->limit < requests->timed_from_ms)
		result->note = xasprintf("requests under %.0f ms were sampled; use --timing exact",
					 requests->timed_from_ms);
	if (result->note)
		result->outcome = OUTCOME_UNMEASURED;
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
	if (result.outcome != OUTCOME_BROKEN && is_ceiling(rule) && tail_share(&rule->key) >= 0)
		doubt_response_time(&result, tail_share(&rule->key), profile);
	if (result.note)
		return result;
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
