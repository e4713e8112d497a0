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
#define DEEPEST 64
#define SAME_SAMPLES 0.15 /* two functions whose times are this close are taken to be one path */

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

	if (!contrast && side)
		return;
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

/* Each of the program's own functions on the stack, once, from the inside out. */
static void add_callers(struct comparison *comparison, int side, const struct stack *stack,
			double ms)
{
	const struct profile *whole = comparison->cohorts->whole;
	const struct frame *frame;

	for (size_t depth = 0; depth < DEEPEST && (frame = stack_frame(whole, stack, depth));
	     depth++) {
		bool is_repeat =
			find_among(inner, stack->frames.items, depth,
				   whole->frames.items[*inner].function == frame->function);

		if (frame_is_own(frame) && !frame->in_runtime && !is_repeat)
			add(comparison, CONTRAST_FUNCTION, frame->function, side, ms);
	}
}

static void add_functions(struct comparison *comparison, int side)
{
	const struct cohort *cohort = &comparison->cohorts[side];
	const struct profile *whole = cohort->whole;
	double sample_ms = whole->cpu.seconds * MS_PER_S / (double)whole->cpu_profile.count;

	vec_for_each(sample, &whole->cpu_profile.samples)
		if (cohort_has_stack(cohort, &sample->request) &&
		    !*text_or_empty(whole->cpu_profile.event))
			add_callers(comparison, side, &whole->stacks.items[sample->stack],
				    sample_ms * (double)sample->count /
					    (double)comparison->requests[side].count);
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

/* Of a function and its callers, the one that the others have least of is the one to name. */
static double merit_of(const struct contrast *contrast)
{
	double excess = contrast->slow - contrast->others;

	return contrast->kind == CONTRAST_FUNCTION ? excess * pow(excess / contrast->slow, 4)
						   : excess;
}

/* The first of equals, which is the innermost. NULL if none is left. */
static const struct contrast *next_best(const struct comparison *comparison,
					enum contrast_kind kind)
{
	const struct narrowed *narrowed = &comparison->part->narrowed;
	const struct contrast *best = NULL;

	vec_for_each(contrast, &comparison->found) {
		if (contrast->kind != kind || !stands_out(comparison, contrast) ||
		    (best && merit_of(contrast) <= merit_of(best)))
			continue;
		if (!vec_find(each, &narrowed->contrasts,
			      each->kind == kind && (each->name == contrast->name ||
						     (kind == CONTRAST_FUNCTION &&
						      fabs(each->slow - contrast->slow) <
							      SAME_SAMPLES * each->slow))))
			best = contrast;
	}
	return best;
}

void find_contrasts(const struct cohort *slow, struct profile *part)
{
	struct comparison comparison = { part, .cohorts = { *slow, *slow } };
	struct narrowed *narrowed = &part->narrowed;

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
	for (enum contrast_kind kind = 0; kind < CONTRAST_KINDS; kind++) {
		const struct contrast *best;

		for (int listed = 0; listed < OF_A_KIND && (best = next_best(&comparison, kind));
		     listed++)
			*vec_push(&narrowed->contrasts) = *best;
	}
	for (int side = 0; side < 2; side++) {
		vec_free(&comparison.requests[side].histogram.buckets);
		vec_free(&comparison.requests[side].waits);
	}
	vec_free(&comparison.found);
}
