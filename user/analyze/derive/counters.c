#include "analyze/derive/derive.h"

#include <math.h>

#include "profile/shape.h"
#include "util/alloc.h"

#define AT(member) offsetof(struct counters, member)
#define PER_REQUEST SIZE_MAX /* in place of an offset */

static const struct rate {
	const char *name;
	size_t at, part, whole;
	const char *needs;
} rates[] = {
	{ "ipc", AT(ipc), AT(instructions), AT(cycles), "instructions and cycles" },
	{ "cache_miss_rate", AT(cache_miss_rate), AT(cache_misses), AT(cache_references),
	  "cache misses and references" },
	{ "l1d_miss_rate", AT(l1d_miss_rate), AT(l1d_misses), AT(l1d_loads),
	  "L1d misses and loads" },
	{ "branch_miss_rate", AT(branch_miss_rate), AT(branch_misses), AT(branches),
	  "branch misses and branches" },
	{ "instructions_per_request", AT(instructions_per_request), AT(instructions), PER_REQUEST,
	  "instructions and of one program's requests" },
};

/* Returns whether it is known. */
static bool derive_rate(struct counters *counters, const struct rate *rate, int64_t requests)
{
	int64_t part = *(int64_t *)member_at(counters, rate->part);
	int64_t whole = rate->whole == PER_REQUEST ? requests
						   : *(int64_t *)member_at(counters, rate->whole);
	bool known = part >= 0 && whole > 0;

	*(double *)member_at(counters, rate->at) = known ? (double)part / (double)whole : NAN;
	return known;
}

static void explain(struct profile *profile, const char *prefix, const struct rate *rate)
{
	profile_unavailable(profile, profile_textf(profile, "%scounters.%s", prefix, rate->name),
			    profile_textf(profile, "it needs counts of %s", rate->needs));
}

void derive_counters(struct profile *profile)
{
	/* Where CPU per request has no meaning, neither have instructions per request. */
	int64_t requests = isnan(profile->requests.demand_ms) ? 0 : profile->requests.count;

	for (const struct rate *rate = rates; rate < rates + ARRAY_LEN(rates); rate++) {
		bool all_known = true;

		if (!derive_rate(&profile->counters, rate, requests))
			explain(profile, "", rate);
		vec_for_each(process, &profile->processes)
			all_known &= derive_rate(&process->counters, rate, process->requests.count);
		if (!all_known)
			explain(profile, "processes.", rate);
	}
}
