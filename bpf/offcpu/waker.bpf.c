/* What the thread that ends a wait was doing during it. */
#include "bpf/offcpu/cause.h"

/* It got this lock after a wait, within its present piece of work, and has not passed it on. */
static __always_inline bool has_held(const struct thread_clock *waker, __u64 lock)
{
	return waker->locked_ns && waker->lock == lock && waker->lock_turn == waker->turn;
}

/* From one handover to the next: that includes the wake-up, as the lock's throughput does. */
int count_hold(struct thread_clock *waker, struct thread_clock *woken, __u64 now_ns)
{
	if (!waker || !woken || !has_held(waker, woken->wait.object))
		return 0;

	struct cause *cause = cause_at(woken->wait.cause);

	if (cause && window_is_open()) {
		atomic_add(&cause->holds, 1);
		atomic_add(&cause->hold_ns, now_ns - waker->locked_ns);
	}
	waker->held_since_ns = waker->locked_ns;
	waker->released_ns = now_ns;
	waker->locked_ns = 0;
	return 0;
}

struct look {
	__u64 from_ns, at_ns, longest_ns;
};

static __always_inline __u64 step_back(struct look *look, __u64 to_ns)
{
	__u64 at_ns = look->at_ns;

	look->at_ns = min_u64(max_u64(to_ns, look->from_ns), at_ns);
	return at_ns - look->at_ns;
}

/* The first look finds the cause of the longest wait; the second sums. Returns whether to go on. */
__global int look_at_episode(struct thread_clock *waker, struct snapshot_subject *subject,
			     struct look *look, __u32 age)
{
	if (!waker || !subject || !look)
		return false;

	const struct episode *episode = episode_at(waker, waker->newest_episode - age);
	struct waker_time *behind = &subject->waker_time;

	behind->running_ns += step_back(look, episode->on_ns);
	behind->runnable_ns += step_back(look, episode->woken_ns);
	if (!episode->off_ns || episode->cause == subject->cause)
		return false; /* up to here it stood in the same queue */

	__u64 waited_ns = step_back(look, episode->off_ns);

	if (waited_ns > look->longest_ns) {
		look->longest_ns = waited_ns;
		behind->cause = episode->cause;
	}
	behind->waiting_ns += waited_ns;
	if (episode->cause == behind->cause)
		behind->cause_ns += waited_ns;
	return look->at_ns > look->from_ns;
}

int look_behind(struct thread_clock *waker, struct snapshot_subject *subject, __u64 from_ns,
		__u64 now_ns)
{
	if (!waker || !subject)
		return 0;

	struct look look = { .from_ns = from_ns };

	if (waker->released_ns == now_ns)
		look.from_ns = waker->held_since_ns;
	for (int pass = 0; pass < 2; pass++) {
		subject->waker_time = (struct waker_time){ .cause = subject->waker_time.cause };
		look.at_ns = now_ns;
		for (__u32 age = 0; age < EPISODES && look_at_episode(waker, subject, &look, age);
		     age++)
			;
	}
	return 0;
}
