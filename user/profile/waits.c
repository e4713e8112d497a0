#include "profile/waits.h"

#include <string.h>

#include "profile/stacks.h"
#include "util/prefix.h"

const struct wait *wait_at(const struct profile *profile, int64_t index)
{
	return index >= 0 && (uint64_t)index < profile->waits.len ? &profile->waits.items[index]
								  : NULL;
}

enum wait_reason wait_reason_of(const struct wait *wait)
{
	return wait->reason < WAIT_REASONS ? wait->reason : WAIT_OTHER;
}

const char *wait_label(struct profile *texts, const struct wait *wait)
{
	const char *object = text_or_empty(wait->object);

	return profile_textf(texts, "[%s%s%s%.1024s]", wait->idle ? "idle " : "",
			     enum_name(phase_names, wait->reason), *object ? " " : "", object);
}

bool wait_is_sync(const struct wait *wait)
{
	static const char *const syncs[] = {
		"fsync",  "fdatasync", "sync_file_range", "sync_file_range2", "msync",
		"syncfs", "sync",
	};

	return array_find(name, syncs, strcmp(text_or_empty(wait->syscall), *name) == 0);
}

const struct wait *wait_largest(const struct profile *profile, int reason, bool per_request)
{
	const struct wait *longest = NULL, *costliest = NULL;

	vec_for_each(wait, &profile->waits) {
		if (wait->idle || (reason != ANY_REASON && (int)wait_reason_of(wait) != reason))
			continue;
		if (wait->seconds > (longest ? longest->seconds : 0))
			longest = wait;
		if (wait->ms_per_request > (costliest ? costliest->ms_per_request : 0))
			costliest = wait;
	}
	return per_request && costliest ? costliest : longest;
}

bool wait_is_runtimes_own(const struct wait *wait)
{
	return construct_is_runtimes_own(wait->construct);
}

bool wait_ends_at_interpreter_lock(const struct profile *profile, const struct wait *wait)
{
	const struct wait *behind = wait_at(profile, wait->behind.wait);

	return construct_is_interpreter_lock(wait->construct) ||
	       (construct_is_lock(wait->construct) && behind && wait->behind.waiting >= 0.5 &&
		construct_is_interpreter_lock(behind->construct));
}

bool wait_is_poll_of_loop(const struct wait *wait)
{
	return after_prefix(text_or_empty(wait->syscall), "epoll");
}

bool wait_times_out(const struct wait *wait)
{
	const double mostly = 0.8;

	return wait->on_condition && wait->wakers.len && wait->wakers.items->share >= mostly &&
	       text_is(wait->wakers.items->name, TIMER_WAKER);
}

const struct waker *wait_main_waker(const struct wait *wait)
{
	const struct waker *waker = wait->wakers.items;

	return wait->wakers.len && (waker->in_target || waker->pid > 0) ? waker : NULL;
}

const struct holder *wait_main_holder(const struct wait *wait)
{
	if (!wait->holders.len)
		return NULL;

	/* The rest is that of a holder who is not known. */
	double known = vec_sum(holder, &wait->holders, holder->share);
	bool unknown_leads =
		*text_or_empty(wait->holder_unknown) && 1 - known > wait->holders.items[0].share;

	return unknown_leads ? NULL : wait->holders.items;
}

const struct deadlock *wait_deadlock(const struct profile *profile, const struct wait *wait)
{
	vec_for_each(holder, &wait->holders)
		vec_for_each(deadlock, &profile->deadlocks)
			if (holder->still_holds &&
			    vec_find(thread, &deadlock->threads, thread->tid == holder->tid))
				return deadlock;
	return NULL;
}

const struct wait *wait_disk_behind(const struct profile *profile, const struct wait *wait)
{
	const struct wait *root = wait_at(profile, wait->root);

	return wait->reason == WAIT_LOCK && root && root->reason == WAIT_DISK ? root : NULL;
}

const struct wait *wait_of_stuck_goroutines(const struct profile *profile)
{
	return vec_find(wait, &profile->waits, wait->of_goroutines && wait->count > 0);
}

const struct stack *wait_main_stack(const struct profile *profile, const struct wait *wait)
{
	const struct wait_stack *heaviest = NULL;

	vec_for_each(part, &wait->stacks)
		if (!heaviest || part->seconds > heaviest->seconds)
			heaviest = part;
	return heaviest ? &profile->stacks.items[heaviest->stack] : NULL;
}
