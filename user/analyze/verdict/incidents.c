#include "analyze/verdict/incidents.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/verdict/health.h"
#include "analyze/words.h"
#include "util/units.h"

#define FEWEST_SURVEYS 6
#define LEAST_GROWTH 10
#define GROWTH_SHARE 0.03 /* of the requests that completed */
#define EACH_STEP 0.25	  /* of the whole growth */
#define SLOWER 1.15
#define NAMED_CLIENTS 2

static bool slows_down(const struct profile *profile)
{
	const struct interval *first = vec_find(each, &profile->intervals, each->requests.seen);

	return first &&
	       profile->requests.response_ms.mean >= SLOWER * first->requests.response_ms.mean;
}

/* Long polls gather too, and are parked. Behind a pool or an upstream, so is a queue. */
static double mean_queue(const struct profile *profile, size_t third)
{
	size_t first = third * profile->surveys.len / 3,
	       end = (third + 1) * profile->surveys.len / 3;
	bool parks_queue = profile->pool.seen || profile->backlog.upstream.count > 0 ||
			   profile->cpu.utilization >= FULL_UTILIZATION ||
			   (parks_a_queue(&profile->backlog) && slows_down(profile));
	double sum = 0;

	for (size_t i = first; i < end; i++) {
		const struct survey *survey = &profile->surveys.items[i];

		sum += (double)survey->unaccepted + (double)survey->unread + (double)survey->held +
		       (parks_queue ? (double)survey->parked : 0);
	}
	return sum / (double)(end - first);
}

bool requests_pile_up(const struct profile *profile)
{
	if (profile->surveys.len < FEWEST_SURVEYS || !profile->requests.seen)
		return false;

	double first = mean_queue(profile, 0), middle = mean_queue(profile, 1);
	double last = mean_queue(profile, 2), growth = last - first;

	return growth >= fmax(LEAST_GROWTH, GROWTH_SHARE * (double)profile->requests.count) &&
	       fmin(middle - first, last - middle) >= EACH_STEP * growth;
}

static const char *say_count(struct profile *profile, int64_t count, const char *one,
			     const char *many)
{
	return count > 0
		       ? profile_textf(profile, "; %" PRId64 " %s", count, count == 1 ? one : many)
		       : "";
}

/* A server that cannot open a descriptor, or start a thread, leaves connections in its backlog. */
static const char *say_shortage(struct profile *profile)
{
	const struct resource_limit *use =
		vec_find(each, &profile->limits,
			 (each->resource == RESOURCE_FDS || each->resource == RESOURCE_PIDS) &&
				 each->used >= each->limit);

	if (!use || profile->backlog.unaccepted.count <= 0)
		return "";
	return profile_textf(profile, " It has used up its %.0f %s.", use->limit,
			     use->resource == RESOURCE_FDS ? "file descriptors" : "tasks");
}

const char *say_overload(struct profile *profile)
{
	const struct traffic *traffic = &profile->traffic;

	if (profile->verdict.health != HEALTH_OVERLOADED)
		return "";
	return profile_textf(profile,
			     "%" PRId64 " requests came and %" PRId64 " were answered%s%s%s.%s",
			     traffic->arrived, profile->requests.count,
			     say_count(profile, traffic->refused, "attempt to connect was refused",
				       "attempts to connect were refused"),
			     say_count(profile, traffic->abandoned, "client gave up first",
				       "clients gave up first"),
			     say_count(profile, traffic->open_at_end, "still waits", "still wait"),
			     say_shortage(profile));
}

const char *say_pool(struct profile *profile)
{
	static const char *const members[] = {
		[POOL_THREADS] = "worker threads",
		[POOL_PROCESSES] = "worker processes",
		[POOL_CONNECTIONS] = "connections that it accepts",
		[POOL_UPSTREAM] = "connections to the upstream",
	};
	const struct pool *pool = &profile->pool;
	const char *ceiling = "";

	if (!pool->seen)
		return "";
	if (pool->ceiling > 0)
		ceiling = profile_textf(profile,
					" Each is held for %s a %s, so they allow %.*f a second.",
					words_ms(profile, pool->hold_ms), unit_name(profile),
					pool->ceiling < 10, pool->ceiling);
	return profile_textf(
		profile, "All %" PRId64 " %s are taken, and on average %.0f more wait for one.%s",
		pool->size,
		pool->kind < ARRAY_LEN(members) && pool->kind ? members[pool->kind]
							      : "members of a pool",
		fmax(pool->queued, 1), ceiling);
}

static double request_seconds(const struct profile *profile)
{
	return profile->requests.seen ? profile->requests.in_flight * profile->window.seconds : 0;
}

void blame_own_stalls(struct profile *profile)
{
	vec_for_each(stall, &profile->stalls) {
		double own_ms =
			vec_sum(change, &profile->self_cost.probe_changes,
				change->at_s < stall->at_s + stall->ms / MS_PER_S &&
						stall->at_s < change->at_s + change->ms / MS_PER_S
					? fmax(change->held_ms, change->cpu_ms)
					: 0);

		stall->by_perfbpf = stall->phase == PHASE_RUNNABLE && 2 * own_ms >= stall->ms;
	}
}

double stalls_share(const struct profile *profile)
{
	double held_s =
		vec_sum(stall, &profile->stalls,
			stall->by_perfbpf ? 0 : stall->ms / MS_PER_S * (double)stall->requests);

	return held_s > 0 ? fmin(held_s / request_seconds(profile), 1) : 0;
}

const char *say_stalls(struct profile *profile)
{
	const struct stall *longest = vec_find(stall, &profile->stalls, !stall->by_perfbpf);
	double count = vec_sum(stall, &profile->stalls, !stall->by_perfbpf);

	if (!longest)
		return "";
	if (count == 1)
		return profile_textf(profile, "Service stalled once, for %s, %s.",
				     words_ms(profile, longest->ms), words_stall(profile, longest));
	return profile_textf(profile, "Service stalled %.0f times; the longest, for %s, was %s.",
			     count, words_ms(profile, longest->ms), words_stall(profile, longest));
}

double slow_clients_share(const struct profile *profile)
{
	double seconds = vec_sum(client, &profile->slow_clients, client->seconds);

	return seconds > 0 ? seconds / fmax(request_seconds(profile), seconds) : 0;
}

const char *say_slow_clients(struct profile *profile)
{
	size_t count = profile->slow_clients.len;
	const char *names = "";

	if (!count)
		return "";
	for (size_t i = 0; i < count && i < NAMED_CLIENTS; i++)
		names = profile_textf(profile, "%s%s%s", names, i ? ", " : "",
				      words_name(profile, profile->slow_clients.items[i].peer,
						 "on a Unix socket"));
	return profile_textf(
		profile, "%zu client%s slowly (%s%s), and replies waited %s for them.", count,
		count == 1 ? " reads" : "s read", names, count > NAMED_CLIENTS ? ", ..." : "",
		words_s(profile, vec_sum(client, &profile->slow_clients, client->seconds)));
}
