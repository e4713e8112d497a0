#include "analyze/narrow/contrasts.h"

#include <math.h>

#include "analyze/derive/derive.h"
#include "analyze/words.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/units.h"

#define OF_A_KIND 3
#define DISTINCT 1.5	 /* times the others' */
#define LEAST_SHARE 0.05 /* of what they take longer, or of their number */
#define LEAST_SAMPLES 3

struct comparison {
	struct profile *part;
	struct cohort cohorts[2]; /* the slow ones, and the others */
	struct requests requests[2];
	VEC(struct contrast) found;
};

static void add(struct comparison *comparison, enum contrast_kind kind, const char *name, int side,
		double amount)
{
	struct contrast *contrast =
		vec_find(each, &comparison->found, each->kind == kind && each->name == name);

	if (!contrast)
		*(contrast = vec_push(&comparison->found)) = (struct contrast){ kind, name, 0, 0 };
	*(side ? &contrast->others : &contrast->slow) += fmax(amount, 0);
}

static const char *say_part(const struct profile *whole, struct profile *part,
			    const struct path_part *step)
{
	const struct wait *wait = wait_at(whole, step->wait);

	if (wait)
		return profile_textf(part, "waiting %s", words_cause(part, wait));
	if (step->kind <= PHASE_RUNTIME)
		return profile_textf(part, "a wait %s", words_wait(step->kind));
	if (step->kind == PATH_QUEUED)
		return profile_text(part, "queued in the socket, behind other work");
	return profile_text(part, step->kind == PHASE_RUNNING	 ? "computing"
				  : step->kind == PHASE_RUNNABLE ? "waiting for a CPU"
								 : "waiting for CPU quota");
}

static void add_times(struct comparison *comparison, int side)
{
	const struct profile *whole = comparison->cohorts->whole;
	struct request_path path = { 0 };

	derive_mean_path(whole, &comparison->requests[side], &path);
	vec_for_each(step, &path.parts)
		add(comparison, CONTRAST_TIME, say_part(whole, comparison->part, step), side,
		    step->ms);
	vec_free(&path.parts);
}

static void add_functions(struct comparison *comparison, int side)
{
	const struct cohort *cohort = &comparison->cohorts[side];
	const struct profile *whole = cohort->whole;
	double sample_ms = whole->cpu.seconds * MS_PER_S / (double)whole->cpu_profile.count;

	vec_for_each(sample, &whole->cpu_profile.samples) {
		const struct frame *own =
			cohort_has_stack(cohort, &sample->request)
				? stack_own_frame(whole, &whole->stacks.items[sample->stack])
				: NULL;

		if (own && !*text_or_empty(whole->cpu_profile.event))
			add(comparison, CONTRAST_FUNCTION, own->function, side,
			    sample_ms * (double)sample->count /
				    (double)comparison->requests[side].count);
	}
}

static void add_endpoint(struct comparison *comparison, int side, const struct endpoint *endpoint)
{
	const struct cohort *cohort = &comparison->cohorts[side];
	struct requests own = { 0 };

	cohort_requests_of(cohort, endpoint, &own);
	double share = (double)own.count / (double)comparison->requests[side].count;

	if (!cohort->name)
		add(comparison, CONTRAST_ENDPOINT, endpoint->name, side, share);
	vec_for_each(upstream, &endpoint->upstreams)
		add(comparison, CONTRAST_CALLS,
		    profile_textf(comparison->part, "%s: %s", upstream_title(upstream),
				  text_or_empty(upstream->name)),
		    side, share * cohort_use(cohort, endpoint, upstream).calls_per_request);
	vec_free(&own.histogram.buckets);
	vec_free(&own.waits);
}

static bool stands_out(const struct comparison *comparison, const struct contrast *contrast)
{
	const struct profile *whole = comparison->cohorts->whole;
	const struct requests *requests = comparison->requests;
	double longer_ms = requests[0].response_ms.mean - requests[1].response_ms.mean;
	double sample_ms = whole->cpu.seconds * MS_PER_S / (double)whole->cpu_profile.count;
	const double least[] = {
		[CONTRAST_ENDPOINT] = LEAST_SHARE,
		[CONTRAST_TIME] = LEAST_SHARE * longer_ms,
		[CONTRAST_CALLS] = 0.5,
		[CONTRAST_FUNCTION] =
			fmax(LEAST_SHARE * longer_ms,
			     (LEAST_SAMPLES - 0.5) * sample_ms / (double)requests->count),
	};

	return contrast->slow - contrast->others >= least[contrast->kind] &&
	       (contrast->kind == CONTRAST_TIME || contrast->slow >= DISTINCT * contrast->others);
}

COMPARISON(by_kind_then_excess, struct contrast,
	   ASCENDING(a->kind, b->kind) ?: DESCENDING(a->slow - a->others, b->slow - b->others))

void find_contrasts(const struct cohort *slow, struct profile *part)
{
	struct comparison comparison = { part, .cohorts = { *slow, *slow } };
	struct narrowed *narrowed = &part->narrowed;
	size_t listed[CONTRAST_KINDS] = { 0 };

	comparison.cohorts[1].inverted = true;
	for (int side = 0; side < 2; side++)
		cohort_requests(&comparison.cohorts[side], &comparison.requests[side]);
	narrowed->others = comparison.requests[1].count;
	narrowed->others_ms = narrowed->others ? comparison.requests[1].response_ms.mean : NAN;
	for (int side = 0; side < 2 && narrowed->others && comparison.requests->count; side++) {
		add_times(&comparison, side);
		add_functions(&comparison, side);
		vec_for_each(endpoint, &slow->whole->requests.endpoints)
			if (cohort_has_endpoint(slow, endpoint))
				add_endpoint(&comparison, side, endpoint);
	}
	vec_sort(&comparison.found, by_kind_then_excess);
	vec_for_each(contrast, &comparison.found)
		if (stands_out(&comparison, contrast) && listed[contrast->kind]++ < OF_A_KIND)
			*vec_push(&narrowed->contrasts) = *contrast;
	for (int side = 0; side < 2; side++) {
		vec_free(&comparison.requests[side].histogram.buckets);
		vec_free(&comparison.requests[side].waits);
	}
	vec_free(&comparison.found);
}
