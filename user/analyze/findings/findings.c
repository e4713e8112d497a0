#include "analyze/findings/findings.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analyze/findings/gain.h"
#include "analyze/findings/languages.h"
#include "analyze/findings/rules.h"
#include "util/alloc.h"

/* A cause explains most symptoms only if it costs at least this part of what the symptom does. */
#define EXPLAINS_FROM 0.25
#define JUST_BELOW 0.99

static finding_rule *const rules[] = { RULES };

/* clang-format off */

static const char *const cpu_wasters[] = {
	"lock_contention", "lock_overhead", "allocation_churn", "tiny_io", "connection_per_request",
	"failing_syscalls", "busy_polling", "gc_pauses", "cache_misses", "branch_misses",
	"n_plus_one", NULL
};

static const char *const repeated_calls[] = { "n_plus_one", NULL };
static const char *const blocked_loop[] = { "event_loop_blocked", NULL };

/* A symptom ranks below a finding that explains it. Rows apply in order. */
static const struct explanation {
	const char *symptom;
	const char *const *causes;
	double from; /* the part of its cost that a cause must have */
} explanations[] = {
	{ "lock_contention", (const char *const[]){ "sync_per_request", "long_wait", NULL }, 1 },
	{ "lock_overhead", (const char *const[]){ "lock_contention", NULL }, EXPLAINS_FROM },
	{ "slow_upstream", (const char *const[]){ "connection_per_request", NULL }, EXPLAINS_FROM },
	{ "long_wait", (const char *const[]){ "busy_polling", "tiny_io", "gc_pauses", NULL },
	  EXPLAINS_FROM },
	{ "throttling", cpu_wasters, EXPLAINS_FROM },
	{ "saturated_thread", cpu_wasters, 0 },
	{ "cpu_budget", cpu_wasters, 0 },
	{ "leak", (const char *const[]){ "fragmentation", NULL }, 0 },
	{ "memory_budget", (const char *const[]){ "leak", "fragmentation", NULL }, EXPLAINS_FROM },
	{ "long_wait", (const char *const[]){ "stall", "slow_clients", NULL }, EXPLAINS_FROM },
	{ "slow_upstream", (const char *const[]){ "stall", "slow_clients", NULL }, 0.5 },
	{ "saturated_thread", (const char *const[]){ "stall", NULL }, 0 },
	{ "cpu_budget", (const char *const[]){ "stall", NULL }, 0 },
	{ "stall", blocked_loop, 0 },
	{ "long_wait", blocked_loop, EXPLAINS_FROM },
	{ "slow_upstream", blocked_loop, EXPLAINS_FROM },
	{ "saturated_thread", blocked_loop, EXPLAINS_FROM },
	{ "event_loop_blocked", (const char *const[]){ "gc_pauses", NULL }, 0.5 },
	{ "stall", (const char *const[]){ "gc_pauses", "throttling", "starvation", NULL }, 0.5 },
	{ "slow_upstream", repeated_calls, EXPLAINS_FROM },
	{ "long_wait", repeated_calls, EXPLAINS_FROM },
	{ "gil_contention", repeated_calls, EXPLAINS_FROM },
	{ "event_loop_blocked", repeated_calls, 0.5 },
	/* Nothing else matters until these are dealt with. */
	{ "*", (const char *const[]){ "overload", NULL }, 0 },
	{ "*", (const char *const[]){ "pool_exhausted", NULL }, 0 },
	{ "*", (const char *const[]){ "hung", NULL }, 0 },
	{ "*", (const char *const[]){ "deadlock", NULL }, 0 },
};
/* clang-format on */

static void rank_below_causes(struct profile *profile, struct finding *symptom,
			      const struct explanation *row)
{
	double own_cost = symptom->cost;

	vec_for_each(cause, &profile->findings)
		if (cause != symptom && text_matches(cause->id, row->causes) &&
		    cause->cost >= fmax(row->from * own_cost, MIN_COST))
			symptom->cost = fmin(symptom->cost, cause->cost * JUST_BELOW);
}

static void estimate_gains(struct profile *profile)
{
	static const char no_speedup[] = "the gain is not in one program's speed; see its words";

	vec_for_each(finding, &profile->findings) {
		if (!finding->gain)
			finding_estimate_gain(profile, finding, finding->cost);
		if (isnan(finding->gain_share))
			profile_unavailable(profile, "findings.gain_share", no_speedup);
		if (isnan(finding->speedup)) {
			profile_unavailable(profile, "findings.speedup", no_speedup);
			profile_unavailable(profile, "findings.speedup_unqueued", no_speedup);
		}
	}
}

COMPARISON(most_costly_first, struct finding,
	   DESCENDING(a->cost, b->cost) ?: strcmp(a->id, b->id) ?: strcmp(a->text, b->text))

void derive_findings(struct profile *profile)
{
	vec_free(&profile->findings);
	for (size_t i = 0; i < ARRAY_LEN(rules); i++)
		if (!profile->narrowed.seen || rules[i] == find_n_plus_one)
			rules[i](profile);
	vec_keep(each, &profile->findings, each->cost >= MIN_COST);
	advise_in_language(profile);
	estimate_gains(profile);
	for (size_t i = 0; i < ARRAY_LEN(explanations); i++)
		vec_for_each(finding, &profile->findings)
			if (!fnmatch(explanations[i].symptom, finding->id, 0))
				rank_below_causes(profile, finding, &explanations[i]);
	vec_sort(&profile->findings, most_costly_first);
}
