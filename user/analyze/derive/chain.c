/* From a wait to the thread that ends it, to what that thread waits for, and so on. */
#include "analyze/derive/derive.h"

#include <math.h>

#include "analyze/words.h"
#include "profile/stacks.h"
#include "profile/waits.h"

#define MAX_LINKS 16
#define CHAINS 5
/* Shares of a wait's time. */
#define TELLING_SHARE 0.25
#define NEGLIGIBLE_SHARE 0.01

enum doing {
	UNKNOWN,
	COMPUTING,
	READY,
	WAITING
};

struct chain {
	const struct wait *links[MAX_LINKS];
	size_t len;
};

/*
 * In a convoy a waker spends most of the wait in the same queue, which `behind` leaves out. So a
 * small share still tells, if the target's own threads end the wait. Holders' shares are whole.
 */
static enum doing waker_is(const struct wait *wait)
{
	double most = fmax(wait->behind.waiting, fmax(wait->behind.running, wait->behind.runnable));
	const struct waker *waker = wait_main_waker(wait);
	bool in_part = !wait->holders.len && waker && waker->in_target;

	if (!(most >= (in_part ? NEGLIGIBLE_SHARE : TELLING_SHARE)))
		return UNKNOWN;
	if (most == wait->behind.running)
		return COMPUTING;
	return most == wait->behind.runnable ? READY : WAITING;
}

static struct chain follow(const struct profile *profile, const struct wait *wait)
{
	struct chain chain = { { wait }, 1 };

	while (chain.len < MAX_LINKS && waker_is(wait) == WAITING) {
		wait = wait_at(profile, wait->behind.wait);
		if (!wait || find_among(link, chain.links, chain.len, *link == wait))
			break;
		chain.links[chain.len++] = wait;
	}
	return chain;
}

static const char *say_link(struct profile *profile, const struct wait *wait, bool goes_on)
{
	const char *waker = words_waker(profile, wait);
	enum doing doing = waker_is(wait);
	const char *end = "";

	if (doing == COMPUTING)
		end = ", which is computing";
	else if (doing == READY)
		end = ", which waits for a CPU";
	if (!*waker && (goes_on || *end))
		waker = ", behind another thread";
	return profile_textf(profile, "waits %s%s%s", words_cause(profile, wait), waker, end);
}

static void tell(struct profile *profile, const struct wait *first)
{
	if (!first || first->idle)
		return;

	struct chain chain = follow(profile, first);
	const char *text = words_name(profile, first->thread, "A thread");

	for (size_t i = 0; i < chain.len; i++)
		text = profile_textf(profile, "%s%s %s", text, i ? ", which" : "",
				     say_link(profile, chain.links[i], i + 1 < chain.len));
	profile->waits.items[first - profile->waits.items].chain =
		profile_textf(profile, "%s.", text);
}

/* A holder that never lets go and never sleeps is where most of its CPU samples are. */
static void place_running_holder(const struct profile *profile, struct holder *holder)
{
	const struct cpu_sample *most = NULL;

	vec_for_each(sample, &profile->cpu_profile.samples)
		if (sample->tid == holder->tid && (!most || sample->count > most->count))
			most = sample;

	const struct frame *frame =
		most ? stack_own_frame(profile, &profile->stacks.items[most->stack]) : NULL;

	if (!frame)
		return;
	holder->function = frame->function;
	holder->file = frame->file;
	holder->line = frame->line;
}

void derive_chains(struct profile *profile)
{
	vec_for_each(wait, &profile->waits) {
		struct chain chain = follow(profile, wait);

		vec_for_each(holder, &wait->holders)
			if (holder->still_holds && holder->tid > 0 && waker_is(wait) == COMPUTING &&
			    !*text_or_empty(holder->function))
				place_running_holder(profile, holder);
		wait->root =
			wait->idle ? NO_WAIT : chain.links[chain.len - 1] - profile->waits.items;
	}
	for (int64_t i = 0; i < CHAINS; i++)
		tell(profile, wait_at(profile, i));
	tell(profile, wait_largest(profile, ANY_REASON, true));
	tell(profile, wait_at(profile, profile->requests.path.tail.cause.wait));
}
