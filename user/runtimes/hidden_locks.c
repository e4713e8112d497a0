#include "runtimes/hidden_locks.h"

#include <math.h>
#include <string.h>

#include "profile/stacks.h"
#include "runtimes/runtimes.h"

#define USER_FRAMES_SEARCHED 10

static const char *const *const native_locks = NAMES(
	"pthread_mutex_", "pthread_rwlock_", "parking_lot::raw_mutex", "parking_lot::raw_rwlock",
	"::Mutex::Lock", "sync::rwlock::", "RwLock>::write_contended", "RwLock>::read_contended");

static bool contains_any(const char *function, const char *const *parts)
{
	for (; parts && *parts; parts++)
		if (strstr(function, *parts))
			return true;
	return false;
}

bool stack_takes_lock(const struct profile *profile, const struct stack *stack)
{
	const struct frame *frame;

	for (size_t depth = 0, seen = 0;
	     seen < USER_FRAMES_SEARCHED && (frame = stack_frame(profile, stack, depth)); depth++) {
		seen += !module_is_kernel(frame->module);
		if (contains_any(frame->function, native_locks))
			return true;
		runtimes_for_each(runtime)
			if (contains_any(frame->function, runtime->lock_functions))
				return true;
	}
	return false;
}

bool stack_awaits_condition(const struct profile *profile, const struct stack *stack)
{
	const struct frame *frame;

	for (size_t depth = 0; (frame = stack_frame(profile, stack, depth)); depth++)
		if (strstr(frame->function, "pthread_cond_"))
			return !stack_takes_lock(profile, stack);
	return false;
}

static bool was_seen(const struct hidden_locks *locks, const struct thread *thread)
{
	return vec_find(tid, &locks->tids, *tid == thread->tid);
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
