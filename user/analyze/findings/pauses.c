/* Collector pauses: in the slowest requests or, without requests, in the whole run. */
#include <inttypes.h>
#include <math.h>

#include "analyze/findings/gain.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/units.h"

#define TAIL_SHARE 0.3 /* of the slowest requests' time */
#define BATCH_SHARE 0.1
#define OWN_COUNT_SHARE 0.05 /* of the window */
#define NOTICEABLE_MS 1.0

static const char advice[] =
	"Allocate fewer objects, or collect less at a time. Python: gc.freeze() after the start, "
	"or a higher gc.set_threshold(). JVM: a larger heap, or ZGC or Shenandoah.";

static const char *say_pauses(struct profile *profile)
{
	const struct pause_summary *pauses = &profile->pauses;
	const char *kind =
		pauses->kinds.len ? words_name(profile, pauses->kinds.items->name, "") : "";

	return profile_textf(profile, "%" PRId64 " collector pause%s took %s, the longest %s%s%s.",
			     pauses->count, pauses->count == 1 ? "" : "s",
			     words_ms(profile, pauses->total_ms), words_ms(profile, pauses->max_ms),
			     *kind ? "; most of it is " : "", kind);
}

static void find_in_tail(struct profile *profile, double paused_share)
{
	const struct requests *requests = &profile->requests;
	double slowest_ms = 0, paused_ms = 0, longest_ms = 0;

	vec_for_each(slow, &requests->slowest) {
		slowest_ms += slow->response_ms;
		paused_ms += fmax(slow->pause_ms, 0);
		longest_ms = fmax(longest_ms, slow->pause_ms);
	}

	double share = fmin(paused_ms / slowest_ms, 1), count = (double)requests->slowest.len;

	if (!(slowest_ms > 0 && share >= TAIL_SHARE && longest_ms >= NOTICEABLE_MS))
		return;

	/* A pause holds up every request in flight, and there was at least one. */
	double cost = paused_share / fmin(requests->in_flight, 1);
	const char *text = profile_textf(
		profile, "%s They are %s of the time of the %zu slowest %ss.", say_pauses(profile),
		words_share(profile, share), requests->slowest.len, unit_name(profile));
	struct finding *finding =
		finding_add(profile, "gc_pauses", fmax(cost, MIN_COST), text, advice);

	finding_estimate_gain(profile, finding, fmin(fmax(cost, 0), 1));
	finding->gain = profile_textf(profile, "%s The slowest would go from %s to ~%s.",
				      finding->gain, words_ms(profile, slowest_ms / count),
				      words_ms(profile, slowest_ms * (1 - share) / count));
}

/* A JVM counts them itself. That also covers one without markers, and pauses of other kinds. */
static void find_by_own_count(struct profile *profile)
{
	const struct runtime_use *use = vec_find(each, &profile->runtimes, each->pauses > 0);
	double share =
		use ? use->pause_ms / MS_PER_S / profile->window.seconds / (double)use->processes
		    : 0;

	if (!(share >= OWN_COUNT_SHARE) ||
	    vec_find(each, &profile->findings, text_is(each->id, "gc_pauses")))
		return;
	finding_add(profile, "gc_pauses", share,
		    profile_textf(profile,
				  "By its own count, %s stopped all its threads %" PRId64
				  " time%s, for %s in all: %s of the window.",
				  words_name(profile, use->name, "the runtime"), use->pauses,
				  use->pauses == 1 ? "" : "s", words_ms(profile, use->pause_ms),
				  words_share(profile, fmin(share, 1))),
		    advice);
}

static void find_by_markers(struct profile *profile)
{
	double paused_share = profile->pauses.total_ms / MS_PER_S / profile->window.seconds;

	if (!profile->pauses.seen || profile->pauses.count <= 0 || !(paused_share > 0))
		return;
	if (cost_is_per_request(profile))
		find_in_tail(profile, paused_share);
	else if (paused_share >= BATCH_SHARE)
		finding_add(profile, "gc_pauses", paused_share, say_pauses(profile), advice);
}

/* The line that calls System.gc(), if a tenth of the window is spent in that call. */
static const struct frame *explicit_collection(const struct profile *profile)
{
	const struct frame *caller = NULL;
	double seconds = 0;

	vec_for_each(wait, &profile->waits) {
		vec_for_each(part, &wait->stacks) {
			const struct stack *stack = &profile->stacks.items[part->stack];

			if (!vec_find(index, &stack->frames,
				      text_is(profile->frames.items[*index].function,
					      "java.lang.Runtime.gc")))
				continue;
			seconds += part->seconds;
			caller = stack_own_frame(profile, stack);
		}
	}
	return seconds >= BATCH_SHARE * profile->window.seconds ? caller : NULL;
}

void find_gc_pauses(struct profile *profile)
{
	if (profile->target.kind == TARGET_SYSTEM || profile->verdict.kind == VERDICT_IDLE)
		return;
	find_by_markers(profile);
	find_by_own_count(profile);

	struct finding *finding =
		vec_find(each, &profile->findings, text_is(each->id, "gc_pauses"));
	const struct frame *caller = finding ? explicit_collection(profile) : NULL;

	if (!caller)
		return;
	finding_at(finding, caller);
	finding->advice = "It asks for them with System.gc(). Remove that call, or run with "
			  "-XX:+DisableExplicitGC.";
}
