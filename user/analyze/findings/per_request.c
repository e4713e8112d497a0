/* Costly steps that every request pays for, and that many could share. */
#include <math.h>

#include "analyze/findings/gain.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/waits.h"
#include "util/alloc.h"

#define MIN_CALLS 10
#define SYNC_COST 0.1
#define SYNCS_PER_REQUEST 0.25
#define SYNCS_PER_S 10
#define CONNECTIONS_PER_REQUEST 0.5

/* clang-format off */
static const char *const syncs[] = { "fsync", "fdatasync", "msync", "syncfs", "sync", NULL };
static const char *const accepts[] = { "accept", "accept4", NULL };
static const char *const connects[] = { "connect", NULL };
#define AT_EACH_END \
	"setsockopt", "getsockopt", "getsockname", "getpeername", "epoll_ctl", "shutdown", "close"
static const char *const accepting[] = {
	"accept", "accept4", AT_EACH_END, NULL,
};
static const char *const connecting[] = {
	"socket", "connect", AT_EACH_END, NULL,
};
/* clang-format on */

/* With `begun`, a call that would have blocked counts: a connect goes on in the background. */
static double successes(const struct profile *profile, const char *const *names, bool begun)
{
	double sum = 0;

	vec_for_each(call, &profile->syscalls)
		if (text_matches(call->name, names))
			sum += fmax((double)call->count, 0) - fmax((double)call->errors, 0) +
			       (begun ? fmax((double)call->would_block, 0) : 0);
	return sum;
}

void find_sync_per_request(struct profile *profile)
{
	const struct wait *worst = NULL;
	double cost = 0, slept = 0;

	vec_for_each(wait, &profile->waits) {
		const struct wait *root = wait_at(profile, wait->root);

		/* Those who queue behind the thread that syncs pay for it too. */
		if (wait_is_sync(wait) || (root && wait_is_sync(root)))
			cost += cost_of_wait(profile, wait);
		if (!wait_is_sync(wait))
			continue;
		slept += fmax((double)wait->count, 0);
		if (!worst || wait->seconds > worst->seconds)
			worst = wait;
	}

	/* One sync can sleep several times, so the sleeps stand in only for uncounted calls. */
	double counted = successes(profile, syncs, false), calls = counted > 0 ? counted : slept;
	double often = cost_is_per_request(profile)
			       ? SYNCS_PER_REQUEST * (double)profile->requests.count
			       : SYNCS_PER_S * profile->window.seconds;

	if (!worst || calls < fmax(often, MIN_CALLS) || cost < SYNC_COST)
		return;
	cost = fmin(cost + cost_of_cpu(profile, cpu_part_in_syscalls(profile, syncs).share), 1);
	finding_at(
		finding_add(profile, "sync_per_request", cost,
			    profile_textf(profile, "It %s %s (%s), which takes %s of the time.",
					  counted > 0 ? "syncs" : "sleeps in a sync",
					  counted > 0 ? say_how_often_called(profile, calls)
						      : say_how_often(profile, calls),
					  words_call(profile, worst), words_share(profile, cost)),
			    "Let many writes share one sync (group commit). If the last moments of "
			    "data may be lost, sync on a timer in another thread."),
		worst);
}

static const struct direction {
	const char *const *opens, *const *all_calls;
	bool outbound;
	const char *verb, *advice;
} directions[] = {
	{ accepts, accepting, false, "accepts",
	  "Keep connections open: turn on keep-alive here, and reuse or pool them in the "
	  "clients." },
	{ connects, connecting, true, "opens",
	  "Keep connections to the upstream open in a pool, and reuse them." },
};

static void find_connections(struct profile *profile, const struct direction *direction)
{
	double opened = successes(profile, direction->opens, direction->outbound);
	double uses = (double)profile->requests.count, waiting = 0;
	const struct wait *opener = NULL;

	if (!cost_is_per_request(profile))
		uses = direction->outbound ? (double)profile->traffic.upstream_round_trips : 0;
	if (uses <= 0 || opened < fmax(CONNECTIONS_PER_REQUEST * uses, MIN_CALLS))
		return;
	vec_for_each(wait, &profile->waits) {
		if (!text_matches(wait->syscall, direction->opens))
			continue;
		opener = opener ?: wait;
		waiting += cost_of_wait(profile, wait);
	}

	struct cpu_part part = cpu_part_in_syscalls(profile, direction->all_calls);
	struct finding *finding = finding_add(
		profile, "connection_per_request", waiting + cost_of_cpu(profile, part.share),
		profile_textf(profile,
			      "It %s a connection %s. Opening and closing take %s of the CPU time.",
			      direction->verb, say_how_often_called(profile, opened),
			      words_share(profile, part.share)),
		direction->advice);

	finding_estimate_gain(profile, finding, finding->cost);
	finding->gain = profile_textf(
		profile,
		"%s Expect more: this leaves out the handshake, and the program's own set-up.",
		finding->gain);
	/* Each place is better than the one before, if it is known. */
	finding_at(finding, part.hottest);
	if (opener && opener->line > 0)
		finding_at(finding, opener);
	finding_at(finding, cpu_part_in_syscalls(profile, direction->opens).hottest);
}

void find_connection_per_request(struct profile *profile)
{
	for (size_t i = 0; i < ARRAY_LEN(directions); i++)
		find_connections(profile, &directions[i]);
}
