#include "analyze/derive/queues.h"

#include "analyze/derive/ceiling.h"
#include "profile/stacks.h"
#include "profile/waits.h"

#define FEWEST_SURVEYS 5
#define FEWEST_REQUESTS 20
#define NEARLY_ALWAYS 0.9
#define FEWEST_WAITERS 2
#define MOST_OF 0.5
#define EXPLAINED_FROM 0.85 /* of a ceiling that is known already */

static const char *const full_channels[] = { "runtime.chansend*",
					     "*/semaphore.(\\*Weighted).Acquire", NULL };
/* These can also bring another thread's result. */
static const char *const takers[] = { "java.util.concurrent.Semaphore.*cquire*",
				      "java.util.concurrent.*BlockingQueue.take",
				      "java.util.concurrent.*BlockingQueue.poll",
				      "Semaphore.acquire",
				      "Queue.get",
				      NULL };

static bool is_for_a_permit(const struct profile *profile, const struct wait *wait)
{
	const struct stack *stack = wait_main_stack(profile, wait);
	const struct waker *waker = wait_main_waker(wait);

	if (!stack)
		return false;

	struct stack callees = *stack;

	callees.frames.len = stack_own_depth(profile, stack);
	return wait->construct == CONSTRUCT_CONNECTION_POOL ||
	       stack_passes_through(profile, &callees, full_channels) ||
	       (stack_passes_through(profile, &callees, takers) && waker &&
		text_is(waker->function, text_or_empty(wait->function)));
}

static bool nearly_always(const struct profile *profile, double surveys)
{
	return surveys >= NEARLY_ALWAYS * (double)profile->surveys.len;
}

/* Bursts can make as long a queue on average, but leave the permits unused between them. */
static bool queues_for_permits(const struct profile *profile, const struct wait *wait)
{
	double waiters = wait->seconds / profile->window.seconds;
	double past_it = profile->requests.in_flight - waiters;

	return waiters >= FEWEST_WAITERS && is_for_a_permit(profile, wait) &&
	       nearly_always(profile, vec_sum(survey, &profile->surveys,
					      (double)survey->held + (double)survey->parked >
						      past_it + 0.5));
}

static bool queues_for_its_only_thread(const struct profile *profile, const struct wait *wait)
{
	return serving_threads(profile) == 1 && !wait_is_poll_of_loop(wait) &&
	       (double)wait->count >= MOST_OF * (double)profile->requests.count &&
	       wait->seconds >= MOST_OF * profile->window.seconds &&
	       nearly_always(profile,
			     vec_sum(survey, &profile->surveys,
				     survey->busy_threads == 1 &&
					     (survey->unread > 0 || survey->unaccepted > 0)));
}

enum standing_queue standing_queue_of(const struct profile *profile, const struct wait *wait)
{
	if (!wait || profile->pool.seen || profile->surveys.len < FEWEST_SURVEYS ||
	    profile->requests.count < FEWEST_REQUESTS)
		return QUEUE_NONE;
	if (queues_for_its_only_thread(profile, wait))
		return QUEUE_FOR_THREAD;
	return queues_for_permits(profile, wait) ? QUEUE_FOR_PERMITS : QUEUE_NONE;
}

void limit_by_queues(struct profile *profile)
{
	const struct wait *wait = wait_largest(profile, ANY_REASON, true);

	if (profile->requests.per_second < EXPLAINED_FROM * profile->capacity.ceiling &&
	    standing_queue_of(profile, wait))
		capacity_lower_to_wait(profile, wait, profile->requests.per_second);
}
