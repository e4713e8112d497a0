/* Resources that serve one request at a time, and so fill up before the CPUs do. */
#include "analyze/derive/derive.h"

#include <math.h>
#include <string.h>

#include "analyze/derive/ceiling.h"
#include "analyze/laws.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/units.h"

#define REAL_SHARE 0.05 /* of R */
#define ONCE_A_REQUEST_TOLERANCE 0.35

/* The sum of the rows of one lock. */
struct lock {
	double count, seconds, ms_per_request;
	double timed_count, timed_hold_ms; /* of the rows that have a hold time */
};

static bool takes_real_share(const struct profile *profile, double ms_per_request)
{
	return ms_per_request >= REAL_SHARE * profile->requests.response_ms.mean;
}

static bool is_lock(const struct wait *wait)
{
	return !wait->idle && wait_reason_of(wait) == WAIT_LOCK && !wait_is_runtimes_own(wait);
}

static struct lock lock_of(const struct profile *profile, const struct wait *row)
{
	const char *object = text_or_empty(row->object);
	struct lock lock = { 0 };

	vec_for_each(wait, &profile->waits) {
		bool same =
			*object ? strcmp(text_or_empty(wait->object), object) == 0 : wait == row;

		if (!same || !is_lock(wait))
			continue;
		lock.count += (double)wait->count;
		lock.seconds += wait->seconds;
		lock.ms_per_request += wait->ms_per_request;
		if (wait->hold_ms > 0) {
			lock.timed_count += (double)wait->count;
			lock.timed_hold_ms += (double)wait->count * wait->hold_ms;
		}
	}
	return lock;
}

/*
 * An arrival finds a lock taken with probability rho, its utilization. So waits come at the rate
 * c = rho * arrivals, and rho = arrivals * S gives rho = sqrt(c * S).
 */
static double lock_ceiling(const struct profile *profile, const struct lock *lock)
{
	double per_second = profile->requests.per_second, window_s = profile->window.seconds;

	if (!(lock->timed_count > 0))
		return lock->seconds >= window_s ? per_second : NAN;

	double hold_s = lock->timed_hold_ms / lock->timed_count / MS_PER_S;
	double most_waiters = serving_threads(profile) - 1;
	/* Where holds differ widely that is too low: it is taken whenever a thread waits for it. */
	double least = most_waiters > 0 ? lock->seconds / window_s / most_waiters : 0;
	double utilization = fmin(fmax(sqrt(lock->count / window_s * hold_s), least), 1);
	double ceiling = capacity_at_saturation(per_second, utilization);
	double holds_per_second = 1 / hold_s;
	bool once_a_request =
		holds_per_second >= per_second &&
		fabs(holds_per_second - ceiling) <= ONCE_A_REQUEST_TOLERANCE * ceiling;

	return once_a_request ? holds_per_second : ceiling;
}

static void limit_by_locks(struct profile *profile)
{
	vec_for_each(wait, &profile->waits) {
		/* Any number of threads can wait for work that they have handed over. */
		if (!is_lock(wait) || !(wait->ms_per_request > 0) ||
		    (wait->on_condition && !wait_disk_behind(profile, wait)))
			continue;

		struct lock lock = lock_of(profile, wait);

		/* A lock that is held across a wait for the disk is as fast as the disk. */
		if (takes_real_share(profile, lock.ms_per_request))
			capacity_lower_to_wait(profile, wait_disk_behind(profile, wait) ?: wait,
					       lock_ceiling(profile, &lock));
	}
}

/* A thread that serves alone cannot compute while it syncs. 0 if several serve. */
static double lone_server_cpu_s(const struct profile *profile)
{
	double cpu_s = 0;

	vec_for_each(process, &profile->processes)
		cpu_s += vec_sum(thread, &process->threads,
				 thread->serves ? thread->time.on_cpu_s : 0);
	return serving_threads(profile) == 1 ? cpu_s : 0;
}

static double ms_per_request_with_queue(const struct profile *profile, const struct wait *disk)
{
	return vec_sum(wait, &profile->waits,
		       wait == disk || wait_disk_behind(profile, wait) == disk
			       ? fmax(wait->ms_per_request, 0)
			       : 0);
}

static void limit_by_syncs(struct profile *profile)
{
	const struct wait *largest = NULL;
	double busy_s = lone_server_cpu_s(profile);

	vec_for_each(wait, &profile->waits) {
		if (!wait_is_sync(wait) ||
		    !takes_real_share(profile, ms_per_request_with_queue(profile, wait)))
			continue;
		busy_s += wait->seconds;
		largest = largest ? largest : wait;
	}
	if (largest)
		capacity_lower_to_wait(
			profile, largest,
			capacity_at_saturation(profile->requests.per_second,
					       fmin(busy_s / profile->window.seconds, 1)));
}

void limit_by_waits(struct profile *profile)
{
	limit_by_locks(profile);
	limit_by_syncs(profile);
}
