/*
 * An exhausted pool: requests queue for one of a fixed number of workers or connections, while the
 * CPUs have room. A pool of k, each held for S, allows k / S.
 */
#include "analyze/derive/derive.h"

#include <math.h>

#include "analyze/derive/breakdown.h"
#include "analyze/derive/ceiling.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/units.h"

#define FEWEST_SURVEYS 3
#define FEWEST_QUEUED 1.5 /* one may be a stray at another port */
#define TIMES_USUAL 3
#define ENOUGH_TIME_S 2
#define LATER_SHARE 0.6 /* of the surveys: it is the end of the window that is judged */
#define MOSTLY 0.7
#define NEARLY_ALL 0.9
#define TAKEN_SHARE 0.85 /* of a worker's time */
#define QUEUED_PER_MEMBER 0.25

typedef double survey_figure(const struct survey *survey);

static double connections(const struct survey *survey)
{
	return (double)survey->connections;
}

static double processes(const struct survey *survey)
{
	return (double)survey->processes;
}

static double busy_threads(const struct survey *survey)
{
	return (double)survey->busy_threads;
}

static double upstream(const struct survey *survey)
{
	return (double)survey->upstream;
}

static double unaccepted(const struct survey *survey)
{
	return (double)survey->unaccepted;
}

static double without_upstream(const struct survey *survey)
{
	return (double)survey->held + (double)survey->parked - (double)survey->upstream;
}

/* The level at which `members` stays while there is a `queue`; 0 if it does not, or there is none.
 */
static struct pool level_of(const struct profile *profile, survey_figure *members,
			    survey_figure *queue)
{
	size_t count = (size_t)ceil(LATER_SHARE * (double)profile->surveys.len);
	const struct survey *surveys = profile->surveys.items;
	size_t first = profile->surveys.len - count;
	struct pool pool = { 0 };
	double most_alike = 0, level = 0, near = 0;

	if (count < FEWEST_SURVEYS)
		return pool;
	for (size_t i = first; i < profile->surveys.len; i++) {
		double alike = 0;

		for (size_t j = first; j < profile->surveys.len; j++)
			alike += queue(&surveys[j]) > 0 &&
				 members(&surveys[j]) == members(&surveys[i]);
		if (alike > most_alike || (alike == most_alike && members(&surveys[i]) > level)) {
			most_alike = alike;
			level = members(&surveys[i]);
		}
		pool.queued += fmax(queue(&surveys[i]), 0) / (double)count;
	}
	for (size_t i = first; i < profile->surveys.len; i++)
		near += queue(&surveys[i]) > 0 &&
			fabs(members(&surveys[i]) - level) <= (1 - NEARLY_ALL) * level;
	pool.size = near >= MOSTLY * (double)count && level > 0 && level < INT32_MAX
			    ? (int64_t)level
			    : 0;
	return pool;
}

static double in_hand(const struct survey *survey)
{
	return (double)survey->held + (double)survey->parked + (double)survey->unread;
}

/* Until a request's path has led through a worker, its waits count as idle. */
static double all_known_at_s(const struct profile *profile)
{
	int64_t level = level_of(profile, busy_threads, in_hand).size;
	const struct survey *first = vec_find(each, &profile->surveys, each->busy_threads >= level);

	return first ? fmin(first->at_s, (1 - LATER_SHARE) * profile->window.seconds) : 0;
}

struct workers {
	double count, in_own_process; /* of the threads that serve, and hardly ever wait for work */
	const struct thread *member;
	double most_cpu_s, taken_s;
	struct time_split time;
};

static struct workers workers_of(const struct profile *profile)
{
	double known_s = profile->window.seconds - all_known_at_s(profile);
	struct workers workers = { 0 };

	vec_for_each(process, &profile->processes) {
		vec_for_each(thread, &process->threads) {
			const struct time_split *time = &thread->time;
			double taken_s = time->on_cpu_s + time->runnable_s + time->blocked_s;

			if (!thread->serves || thread->count > 1)
				continue;
			workers.most_cpu_s =
				fmax(workers.most_cpu_s, time->on_cpu_s + time->runnable_s);
			if (taken_s < TAKEN_SHARE * known_s)
				continue;
			workers.member = thread;
			workers.count++;
			workers.in_own_process += thread->tid == process->pid;
			workers.taken_s += taken_s;
			time_split_add(&workers.time, time);
		}
	}
	return workers;
}

/* How many threads wait for a future in the user's own code, on average. */
static double awaiting_results(const struct profile *profile)
{
	double seconds = 0;

	vec_for_each(wait, &profile->waits) {
		const struct stack *stack = wait_main_stack(profile, wait);
		const struct frame *own = stack ? stack_own_frame(profile, stack) : NULL;

		if (wait->construct == CONSTRUCT_CONDITION && own && frame_is_own(own))
			seconds += wait->seconds;
	}
	return seconds / profile->window.seconds;
}

/* Threads of another name, such as a collector's, help with requests but cannot take one. */
static double spare_workers(const struct profile *profile, const struct workers *workers)
{
	double alike = 0;

	vec_for_each(process, &profile->processes)
		vec_for_each(thread, &process->threads)
			alike += thread->serves && thread->count <= 1 &&
				 threads_named_alike(thread, workers->member);
	return alike - workers->count;
}

/* A server that accepts no more, whatever those that it has are doing. */
static struct pool pool_of_connections(const struct profile *profile)
{
	struct pool pool = level_of(profile, connections, unaccepted);
	double size = (double)pool.size;
	const struct backlog *backlog = &profile->backlog;
	/* A loop that is stuck accepts none either, and a busy one only when it gets round to it.
	 */
	bool is_stuck =
		!(backlog->quiet_s < OLD_S) && (backlog->held.old > 0 || backlog->unread.old > 0);
	bool is_lone_and_busy =
		serving_threads(profile) == 1 && level_of(profile, busy_threads, unaccepted).size;

	pool.kind = POOL_CONNECTIONS;
	if (size > 1 && level_of(profile, processes, unaccepted).size == pool.size)
		pool.kind = POOL_PROCESSES;
	else if (level_of(profile, busy_threads, unaccepted).size == pool.size)
		pool.kind = POOL_THREADS;
	else if (is_stuck || is_lone_and_busy)
		pool.size = 0;
	return pool;
}

/* More workers would only lengthen the queue for a lock. A spare one may be their dispatcher. */
static struct pool pool_of_workers(const struct profile *profile, const struct workers *workers,
				   double in_flight)
{
	const struct time_split *time = &workers->time;
	/* An event loop that waits for an upstream is blocked, and yet free. */
	double busy = vec_sum(survey, &profile->surveys, (double)survey->busy_threads) /
		      (double)profile->surveys.len;
	double lock_s = time->blocked_by_s[WAIT_LOCK] -
			vec_sum(wait, &profile->waits,
				!wait->idle && wait_times_out(wait) ? wait->seconds : 0);
	bool waits =
		busy >= MOSTLY * workers->count && time->blocked_s - lock_s >= workers->taken_s / 2;

	/* An executor's threads can have the same name as those that queue for it. */
	bool is_executor = awaiting_results(profile) >= MOSTLY * in_flight;

	if (!waits || !workers->member ||
	    (!is_executor && spare_workers(profile, workers) > fmax(workers->count / 2, 1)) ||
	    profile->capacity.wait != NO_WAIT)
		return (struct pool){ 0 };
	return (struct pool){
		.kind = workers->in_own_process == workers->count ? POOL_PROCESSES : POOL_THREADS,
		.size = (int64_t)workers->count,
		.queued = in_flight - workers->count,
	};
}

/* Calls that share a connection, as over HTTP/2, need none of their own. */
static struct pool pool_of_calls(const struct profile *profile, double in_flight)
{
	struct pool pool = level_of(profile, upstream, without_upstream);

	/* A loop that blocks in its call makes one at a time, without any pool. */
	vec_for_each(block, &profile->loop_blocks)
		if (wait_at(profile, block->wait) &&
		    wait_at(profile, block->wait)->reason == WAIT_NETWORK)
			return (struct pool){ 0 };
	/* A call that stays open, such as a blocking pop, is none that requests take turns at. */
	if (profile->backlog.upstream.oldest_s >
		    fmax(OLD_S, TIMES_USUAL * profile->backlog.usual_s) ||
	    count_value(profile->traffic.upstream_round_trips) <
		    NEARLY_ALL * MOSTLY * (double)profile->requests.count)
		return (struct pool){ 0 };
	pool.kind = POOL_UPSTREAM;
	pool.queued = fmin(pool.queued, in_flight - (double)pool.size);
	return pool;
}

/* One thread that does one thing at a time is no pool: what it does is the cause. */
static bool is_exhausted(const struct pool *pool)
{
	if (pool->size < (pool->kind == POOL_THREADS || pool->kind == POOL_PROCESSES ? 2 : 1))
		return false;
	return pool->queued >= (pool->kind == POOL_CONNECTIONS
					? FEWEST_QUEUED
					: QUEUED_PER_MEMBER * (double)pool->size);
}

void derive_pool(struct profile *profile)
{
	const struct subject target = subject_of_target(profile);
	const struct workers workers = workers_of(profile);
	double in_flight = profile->requests.seen ? target.in_flight : 0;
	const struct pool pools[] = {
		pool_of_connections(profile),
		pool_of_workers(profile, &workers, in_flight),
		pool_of_calls(profile, in_flight),
	};
	struct pool *pool = &profile->pool;

	*pool = (struct pool){ 0 };
	if (profile->surveys.len && LATER_SHARE * (double)profile->surveys.len < FEWEST_SURVEYS &&
	    profile->window.seconds >= ENOUGH_TIME_S && profile->backlog.seen)
		profile_note(profile,
			     "Its sockets are too many to look at often, so a full pool or a "
			     "growing queue may have been missed. Profile it for longer.");
	if (profile->target.kind == TARGET_SYSTEM || profile->backlog.stopped_s > 0 ||
	    subject_fills_its_cores(&target) ||
	    workers.most_cpu_s >= FULL_UTILIZATION * profile->window.seconds)
		return;
	for (size_t i = 0; i < ARRAY_LEN(pools); i++) {
		if (is_exhausted(&pools[i]) && (!pool->seen || pools[i].size < pool->size)) {
			*pool = pools[i];
			pool->seen = true;
		}
	}
	if (!pool->seen)
		return;
	pool->ceiling = profile->requests.per_second;
	pool->hold_ms = (double)pool->size / pool->ceiling * MS_PER_S;
	if (!profile->requests.seen) {
		profile_unavailable(profile, "pool.ceiling", "no request completed");
		profile_unavailable(profile, "pool.hold_ms", "no request completed");
	} else {
		capacity_lower_to_wait(profile, NULL, pool->ceiling);
	}
}
