#include "runtimes/hidden_locks.h"

#include <math.h>
#include <string.h>

#include "profile/stacks.h"
#include "util/alloc.h"

#define USER_FRAMES_SEARCHED 10

static const char *const lock_functions[] = {
	"ObjectMonitor::enter",
	"ObjectMonitor::EnterI",
	"ReentrantLock",
	"pthread_mutex_",
	"pthread_rwlock_",
	"parking_lot::raw_mutex",
	"parking_lot::raw_rwlock",
	"::Mutex::Lock",
	"take_gil",
	"sync::rwlock::",
	"RwLock>::write_contended",
	"RwLock>::read_contended",
};

bool stack_takes_lock(const struct profile *profile, const struct stack *stack)
{
	const struct frame *frame;

	for (size_t depth = 0, seen = 0;
	     seen < USER_FRAMES_SEARCHED && (frame = stack_frame(profile, stack, depth)); depth++) {
		seen += !module_is_kernel(frame->module);
		for (size_t i = 0; i < ARRAY_LEN(lock_functions); i++)
			if (strstr(frame->function, lock_functions[i]))
				return true;
	}
	return false;
}

void hidden_locks_add(struct hidden_locks *locks, const struct wait_samples *samples,
		      uint32_t cause, double seconds)
{
	struct wait_sample_run waits = wait_samples_of(samples, cause, false);
	struct wait_sample_run wakes = wait_samples_of(samples, cause, true);

	locks->seconds += seconds;
	vec_for_each(sample, &waits)
		*vec_push(&locks->tids) = sample->subject.tid;
	vec_for_each(sample, &wakes)
		*vec_push(&locks->tids) = sample->subject.waiter_tid;
}

static bool was_seen(const struct hidden_locks *locks, const struct thread *thread)
{
	vec_for_each(tid, &locks->tids)
		if (*tid == thread->tid)
			return true;
	return false;
}

void hidden_locks_apply(struct hidden_locks *locks, struct profile *profile)
{
	double idle_s = 0;

	vec_for_each(process, &profile->processes)
		vec_for_each(thread, &process->threads)
			idle_s += was_seen(locks, thread) ? thread->time.idle_s : 0;
	vec_for_each(process, &profile->processes) {
		vec_for_each(thread, &process->threads) {
			if (idle_s <= 0 || !was_seen(locks, thread))
				continue;

			double moved_s = thread->time.idle_s * fmin(locks->seconds / idle_s, 1);
			struct time_split change = { .blocked_s = moved_s,
						     .idle_s = -moved_s,
						     .blocked_by_s[WAIT_LOCK] = moved_s };

			time_split_add(&thread->time, &change);
			time_split_add(&process->time, &change);
			time_split_add(&profile->time, &change);
		}
	}
	vec_free(&locks->tids);
}
