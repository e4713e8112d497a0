#include "analyze/findings/findings.h"

#include <math.h>
#include <string.h>

#include "analyze/findings/rules.h"

/* A cause explains most symptoms only if it costs at least this part of what the symptom does. */
#define EXPLAINS_FROM 0.25
#define JUST_BELOW 0.99

/* clang-format off */
static void (*const rules[])(struct profile *profile) = {
	find_lock_contention,
	find_lock_overhead,
	find_allocation_churn,
	find_tiny_io,
	find_sync_per_request,
	find_connection_per_request,
	find_failing_syscalls,
	find_busy_polling,
	find_leak,
	find_slow_upstream,
	find_major_faults,
	find_saturated_thread,
	find_throttling,
	find_starvation,
	find_tight_budgets,
	find_gc_pauses,
	find_cache_misses,
	find_branch_misses,
	find_long_wait, /* last: it takes the waits that no other rule has named */
};

static const char *const cpu_wasters[] = {
	"lock_contention", "lock_overhead", "allocation_churn", "tiny_io", "connection_per_request",
	"failing_syscalls", "busy_polling", "gc_pauses", "cache_misses", "branch_misses", NULL
};

/* A symptom ranks below a finding that explains it. Rows apply in order. */
static const struct explanation {
	const char *symptom;
	const char *const *causes;
	double from; /* the part of its cost that a cause must have */
} explanations[] = {
	{ "lock_overhead", (const char *const[]){ "lock_contention", NULL }, EXPLAINS_FROM },
	{ "slow_upstream", (const char *const[]){ "connection_per_request", NULL }, EXPLAINS_FROM },
	{ "long_wait", (const char *const[]){ "busy_polling", "tiny_io", "gc_pauses", NULL },
	  EXPLAINS_FROM },
	{ "throttling", cpu_wasters, EXPLAINS_FROM },
	{ "saturated_thread", cpu_wasters, 0 },
	{ "cpu_budget", cpu_wasters, 0 },
	{ "memory_budget", (const char *const[]){ "leak", NULL }, EXPLAINS_FROM },
};
/* clang-format on */

static void rank_below_causes(struct profile *profile, struct finding *symptom,
			      const struct explanation *row)
{
	double own_cost = symptom->cost;

	vec_for_each(cause, &profile->findings)
		if (cause != symptom && text_matches(cause->id, row->causes) &&
		    cause->cost >= fmax(row->from * own_cost, TRIFLE))
			symptom->cost = fmin(symptom->cost, cause->cost * JUST_BELOW);
}

static void drop_trifles(struct profile *profile)
{
	size_t kept = 0;

	vec_for_each(finding, &profile->findings)
		if (finding->cost >= TRIFLE)
			profile->findings.items[kept++] = *finding;
	profile->findings.len = kept;
}

static int most_costly_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return DESCENDING(a->cost, b->cost) ?: strcmp(a->id, b->id) ?: strcmp(a->text, b->text);
}

void derive_findings(struct profile *profile)
{
	vec_free(&profile->findings);
	for (size_t i = 0; i < sizeof(rules) / sizeof(*rules); i++)
		rules[i](profile);
	drop_trifles(profile);
	for (size_t i = 0; i < sizeof(explanations) / sizeof(*explanations); i++)
		vec_for_each(finding, &profile->findings)
			if (text_is(finding->id, explanations[i].symptom))
				rank_below_causes(profile, finding, &explanations[i]);
	vec_sort(&profile->findings, most_costly_first);
}
