/* A runtime's own bottlenecks: its interpreter's lock, and its event loop. */
#include <inttypes.h>
#include <math.h>

#include "analyze/constructs.h"
#include "analyze/derive/breakdown.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/waits.h"
#include "util/units.h"

#define CONTENDED_COST 0.1
#define BLOCKING_COST 0.1
#define NOTICED_BLOCK_MS 100

static double most_held_share(const struct profile *profile)
{
	double most_s = 0;

	vec_for_each(process, &profile->processes)
		most_s = fmax(most_s, process->interpreter_lock_s);
	return fmin(most_s / profile->window.seconds, 1);
}

static const char *say_holder(struct profile *profile, const struct wait *wait)
{
	const struct holder *holder = wait_main_holder(wait);

	if (!holder)
		return "";
	return profile_textf(
		profile, " It is held for %s of the window; %s of that is in %s%s.",
		words_share(profile, most_held_share(profile)), words_share(profile, holder->share),
		words_site(profile, holder->function, holder->file, holder->line),
		wait->behind.waiting > wait->behind.running ? ", which keeps it while it waits"
							    : "");
}

void find_gil_contention(struct profile *profile)
{
	const struct subject target = subject_of_target(profile);
	const struct wait *worst = NULL;
	double cost = 0;

	vec_for_each(wait, &profile->waits) {
		cost += wait_ends_at_interpreter_lock(profile, wait) ? cost_of_wait(profile, wait)
								     : 0;
		if (construct_is_interpreter_lock(wait->construct) &&
		    cost_of_wait(profile, wait) > cost_of_wait(profile, worst))
			worst = wait;
	}
	if (!worst || cost < CONTENDED_COST || profile->verdict.kind == VERDICT_IDLE ||
	    profile->target.kind == TARGET_SYSTEM)
		return;

	const char *text = profile_textf(profile, "%s of the time goes to waiting %s.%s",
					 words_share(profile, fmin(cost, 1)),
					 construct_words(worst), say_holder(profile, worst));

	finding_at(finding_add(profile, "gil_contention", cost, text,
			       subject_fills_its_cores(&target)
				       ? "Its cores are full too, so more processes will not help. "
					 "Make the holder's code cheaper, or add cores first."
				       : construct_advice(worst)),
		   wait_main_holder(worst));
}

static double cost_of_block(const struct profile *profile, const struct loop_block *block)
{
	const struct wait *wait = wait_at(profile, block->wait);

	return wait ? cost_of_wait(profile, wait)
		    : cost_of_cpu(profile, block->total_ms / MS_PER_S / profile->cpu.seconds);
}

static const char *say_loop_block(struct profile *profile, const struct loop_block *block)
{
	const struct wait *wait = wait_at(profile, block->wait);
	const char *doing = wait ? profile_textf(profile, "waiting %s", words_cause(profile, wait))
				 : profile_textf(profile, "computing in %s",
						 words_site(profile, block->function, block->file,
							    block->line));

	if (block->count == 1)
		return profile_textf(profile, "The event loop was blocked once, for %s, %s.",
				     words_ms(profile, block->max_ms), doing);
	return profile_textf(profile,
			     "The event loop was blocked %s%" PRId64
			     " times, for %s on average and %s at most, %s.",
			     wait ? "" : "at least ", block->count,
			     words_ms(profile, block->mean_ms), words_ms(profile, block->max_ms),
			     doing);
}

void find_blocked_loop(struct profile *profile)
{
	const struct loop_block *worst = NULL;
	double cost = 0;

	vec_for_each(block, &profile->loop_blocks) {
		cost += cost_of_block(profile, block);
		if (!worst || cost_of_block(profile, block) > cost_of_block(profile, worst))
			worst = block;
	}
	if (!worst || profile->hang.seen || profile->target.kind == TARGET_SYSTEM ||
	    !cost_is_per_request(profile) ||
	    (cost < BLOCKING_COST && worst->max_ms < NOTICED_BLOCK_MS))
		return;
	finding_at(finding_add(profile, "event_loop_blocked", fmax(cost, MIN_COST),
			       say_loop_block(profile, worst),
			       "No other request moves meanwhile. Move that work off the loop."),
		   worst);
}
