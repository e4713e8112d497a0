/* What ails the service as a whole. The verdict has the same evidence. */
#include <math.h>

#include "analyze/constructs.h"
#include "analyze/findings/languages.h"
#include "analyze/findings/rules.h"
#include "analyze/verdict/incidents.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "profile/waits.h"

#define NOTICED_STALL_MS 100

void find_hang(struct profile *profile)
{
	static const char *const advice[] = {
		[HANG_STOPPED] =
			"Let it go on: kill -CONT, detach the debugger, or unpause the container.",
		[HANG_UNREAD] =
			"Save this profile, since a restart destroys the evidence. Then find why "
			"that call does not return; --view offcpu has its stack.",
		[HANG_HELD] =
			"Save this profile, since a restart destroys the evidence. Then find what "
			"those threads wait for; --view offcpu has their stacks.",
		[HANG_UPSTREAM] =
			"Profile the service at the other end. A timeout on the call would "
			"turn this hang into errors.",
		[HANG_SILENT] =
			"Look for a path through the handler that sends no reply: a promise, a "
			"callback or a queue that never completes.",
	};
	const struct hang *hang = &profile->hang;

	/* A deadlock is a finding of its own. A loaded profile can hold any evidence. */
	if (!hang->seen || hang->evidence >= ARRAY_LEN(advice) || !advice[hang->evidence])
		return;

	struct finding *finding = finding_add(
		profile, "hung", 1, text_or_empty(profile->verdict.text), advice[hang->evidence]);

	finding->gain = "Those requests get no reply until it is fixed.";
	if ((hang->evidence == HANG_UNREAD && !profile->pool.seen) || hang->evidence == HANG_HELD)
		finding_at(finding, hang->threads.items);
	else
		finding_at(finding, wait_of_stuck_goroutines(profile));
}

void find_overload(struct profile *profile)
{
	if (profile->verdict.health != HEALTH_OVERLOADED)
		return;

	struct finding *finding = finding_add(
		profile, "overload", 1, say_overload(profile),
		"Turn the excess away early, or add capacity; the other findings say where it runs "
		"out. A longer backlog would only lengthen the wait.");

	finding->gain = "R describes only the requests that were answered.";
}

void find_exhausted_pool(struct profile *profile)
{
	const struct pool *pool = &profile->pool;

	if (!pool->seen)
		return;

	const struct wait *wait =
		profile->requests.seen ? wait_largest(profile, ANY_REASON, true) : NULL;
	double size = (double)pool->size, queued_share = pool->queued / (pool->queued + size);
	const char *text = say_pool(profile);

	if (wait && pool->kind != POOL_CONNECTIONS)
		text = profile_textf(profile, "%s Meanwhile they wait %s.", text,
				     words_cause(profile, wait));

	struct finding *finding = finding_add(
		profile, "pool_exhausted", fmax(queued_share, MIN_COST), text,
		profile_textf(
			profile,
			"Raise the limit of %.0f%s to about %.0f, if memory and whatever they "
			"wait for have room. Or hold each for less time, also between "
			"requests.",
			size, say_pool_settings(profile), ceil(size + pool->queued)));

	finding_at(finding, wait);
}

void find_stalls(struct profile *profile)
{
	const struct stall *longest = vec_find(stall, &profile->stalls, !stall->by_perfbpf);

	if (!longest || profile->hang.seen)
		return;

	bool is_noticed = longest->ms >= NOTICED_STALL_MS && longest->requests > 1;
	const char *advice = "Move that wait off the threads that serve, or give it a timeout.";

	if (longest->phase == PHASE_RUNNING)
		advice =
			"Split that work into short pieces, or move it off the threads that serve.";
	else if (longest->phase > PHASE_RUNNING)
		advice = "It had work and no CPU: raise its quota or priority, or move other work "
			 "away.";
	else
		advice = construct_advice(wait_at(profile, longest->wait)) ?: advice;
	finding_at(finding_add(profile, "stall",
			       fmax(stalls_share(profile), is_noticed ? MIN_COST : 0),
			       say_stalls(profile), advice),
		   longest);
}

void find_slow_clients(struct profile *profile)
{
	if (profile->slow_clients.len && profile->target.kind != TARGET_SYSTEM)
		finding_add(
			profile, "slow_clients", slow_clients_share(profile),
			say_slow_clients(profile),
			"The server is not at fault. Send those clients less, give writes a "
			"timeout, or "
			"put a proxy that buffers replies in front, so that they hold no worker.");
}
