#include "analyze/narrow/cohort.h"

#include <math.h>
#include <string.h>

#include "analyze/laws.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "util/nearest.h"
#include "util/units.h"

static bool is_same(const char *name, const char *typed)
{
	return !strcmp(name, typed);
}

static bool is_same_but_for_case(const char *name, const char *typed)
{
	return !strcasecmp(name, typed);
}

/* A route without its method. */
static bool is_path_of(const char *name, const char *typed)
{
	const char *space = strchr(name, ' ');

	return space && *typed == '/' && !strcmp(space + 1, typed);
}

static bool is_part_of(const char *name, const char *typed)
{
	return strcasestr(name, typed);
}

static int find_name(const struct profile *profile, const char *typed, const char **name,
		     struct error *err)
{
	static bool (*const tests[])(const char *, const char *) = { is_same, is_same_but_for_case,
								     is_path_of, is_part_of };
	const __typeof__(profile->requests.endpoints) *all = &profile->requests.endpoints;
	struct nearest nearest = { .typed = typed };

	for (size_t i = 0; i < ARRAY_LEN(tests); i++) {
		const struct endpoint *found =
			vec_find(each, all, tests[i](text_or_empty(each->name), typed));
		const struct endpoint *other =
			found ? vec_find(each, all,
					 tests[i](text_or_empty(each->name), typed) &&
						 !text_is(each->name, found->name))
			      : NULL;

		if (other)
			return fail(err, ERROR_USAGE,
				    "'%.80s' could be '%.200s' or '%.200s'. Give more of the name.",
				    typed, found->name, other->name);
		if (found) {
			*name = text_or_empty(found->name);
			return 0;
		}
	}
	vec_for_each(endpoint, all)
		nearest_offer(&nearest, text_or_empty(endpoint->name));
	return fail(err, ERROR_USAGE,
		    "no endpoint is named '%.80s'. The nearest is '%.200s'; --view endpoints lists "
		    "them.",
		    typed, nearest.best);
}

static const char *why_no_endpoints(const struct profile *profile)
{
	if (!profile->requests.seen)
		return "it has no requests";
	return profile_why_unavailable(profile, "requests.endpoints")
		       ?: "it is from an earlier perfbpf; take it again";
}

int cohort_choose(const struct profile *whole, const struct narrowing *narrowing,
		  struct cohort *cohort, struct error *err)
{
	*cohort = (struct cohort){ whole, .slow = narrowing->slow };
	if (!whole->requests.seen || !whole->requests.endpoints.len)
		return fail(err, ERROR_USAGE, "%s cannot narrow this profile: %.200s.",
			    narrowing->endpoint ? "--endpoint" : "--slow", why_no_endpoints(whole));
	if (!narrowing->endpoint)
		return 0;
	const char *start = narrowing->endpoint + strspn(narrowing->endpoint, " \t\r\n");
	AUTO_FREE char *typed = xstrdup(start);

	for (size_t end = strlen(typed); end && strchr(" \t\r\n", typed[end - 1]); end--)
		typed[end - 1] = '\0';
	return find_name(whole, typed, &cohort->name, err);
}

bool cohort_has_endpoint(const struct cohort *cohort, const struct endpoint *endpoint)
{
	return endpoint && (cohort->name ? text_is(endpoint->name, cohort->name)
					 : endpoint_has_requests(endpoint));
}

static bool takes(const struct cohort *cohort, bool is_slow)
{
	return !cohort->slow || is_slow != cohort->inverted;
}

bool cohort_has_stack(const struct cohort *cohort, const struct stack_request *request)
{
	return cohort_has_endpoint(cohort, endpoint_at(cohort->whole, request->endpoint)) &&
	       takes(cohort, cohort->name ? request->slow_for_endpoint : request->slow);
}

static void add_requests(const struct cohort *cohort, const struct response_histogram *histogram,
			 const wait_part_list *waits, double slow_from_ms,
			 struct requests *requests)
{
	vec_for_each(bucket, &histogram->buckets)
		if (takes(cohort, bucket->from_ms >= slow_from_ms))
			histogram_add(&requests->histogram, bucket);
	vec_for_each(part, waits)
		if (takes(cohort, part->from_ms >= slow_from_ms))
			*vec_push(&requests->waits) = *part;
	requests->count = histogram_count(&requests->histogram);
	requests->response_ms = histogram_distribution(&requests->histogram);
}

void cohort_requests_of(const struct cohort *cohort, const struct endpoint *endpoint,
			struct requests *requests)
{
	add_requests(cohort, &endpoint->histogram, &endpoint->waits,
		     cohort->name ? endpoint->slow_from_ms : cohort->whole->requests.slow_from_ms,
		     requests);
}

void cohort_requests(const struct cohort *cohort, struct requests *requests)
{
	const struct requests *all = &cohort->whole->requests;

	if (!cohort->name)
		add_requests(cohort, &all->histogram, &all->waits, all->slow_from_ms, requests);
	vec_for_each(endpoint, &all->endpoints)
		if (cohort->name && cohort_has_endpoint(cohort, endpoint))
			cohort_requests_of(cohort, endpoint, requests);
}

/* From the first read on. On an event loop, it includes what other requests did meanwhile. */
static double running_s(const struct cohort *cohort)
{
	struct requests own = { 0 };

	cohort_requests(cohort, &own);
	double ms = vec_sum(each, &own.histogram.buckets, fmax(each->served_ms[PHASE_RUNNING], 0));

	vec_free(&own.histogram.buckets);
	vec_free(&own.waits);
	return ms / MS_PER_S;
}

/* The slow ones have few samples, so the clock is better wherever those agree with it. */
double cohort_cpu_s(const struct cohort *cohort)
{
	const struct profile *whole = cohort->whole;
	const __typeof__(whole->cpu_profile.samples) *samples = &whole->cpu_profile.samples;

	if (!cohort->slow)
		return vec_sum(each, &whole->requests.endpoints,
			       cohort_has_endpoint(cohort, each) ? each->cpu_s : 0);
	double own = vec_sum(each, samples,
			     cohort_has_stack(cohort, &each->request) ? (double)each->count : 0);

	double sample_s =
		*text_or_empty(whole->cpu_profile.event)
			? NAN
			: quotient(whole->cpu.seconds, vec_sum(each, samples, (double)each->count));
	double by_clock_s = running_s(cohort), expected = by_clock_s / sample_s;

	if (fabs(own - expected) <= SIGMAS_95 * sqrt(expected) + 1)
		return by_clock_s;
	return own > 0 ? own * sample_s : NAN;
}

struct upstream_use cohort_use(const struct cohort *cohort, const struct endpoint *endpoint,
			       const struct upstream *upstream)
{
	const struct upstream_use all = { upstream->calls_per_request, upstream->ms_per_request };
	const struct upstream_use slow =
		cohort->name ? upstream->slow_for_endpoint : upstream->slow;
	double from_ms =
		cohort->name ? endpoint->slow_from_ms : cohort->whole->requests.slow_from_ms;

	if (!cohort->slow || !cohort->inverted)
		return cohort->slow ? slow : all;
	double share = vec_sum(each, &endpoint->histogram.buckets,
			       each->from_ms >= from_ms ? (double)each->count : 0) /
		       count_value(endpoint->count);

	if (isnan(slow.calls_per_request))
		return all;
	return (struct upstream_use){
		fmax(quotient(all.calls_per_request - share * slow.calls_per_request, 1 - share),
		     0),
		fmax(quotient(all.ms_per_request - share * slow.ms_per_request, 1 - share), 0),
	};
}
