/* What the thread that ends a wait was doing during it. */
#include "bpf/offcpu/cause.h"
#include "bpf/offcpu/queue.h"

#define BLAME_STEP_SHIFT 5
#define COARSE_BLAME_STEP_SHIFT 3
#define CHANCE_BITS 16

/* It got this lock after a wait, within its present piece of work, and has not passed it on. */
static __always_inline bool has_held(const struct thread *waker, __u64 lock)
{
	return waker->locked_ns && waker->lock == lock && waker->lock_work_seq == waker->work_seq;
}

/* From one handover to the next: that includes the wake-up, as the lock's throughput does. */
int count_hold(struct thread *waker, struct thread *woken, __u64 now_ns)
{
	if (!waker || !woken || !has_held(waker, woken->wait.object))
		return 0;

	struct cause *cause = value_at(&causes, woken->wait.cause);

	if (cause && window_is_open()) {
		atomic_add(&cause->holds, 1);
		atomic_add(&cause->hold_ns, now_ns - waker->locked_ns);
	}
	waker->locked_ns = 0;
	return 0;
}

int charge_holder(struct thread *woken, struct release *release, __u64 now_ns)
{
	if (!woken || !release)
		return 0;

	struct lock_queue *queue = queue_of(woken);
	struct cause *cause = value_at(&causes, woken->wait.cause);

	if (!queue || !cause)
		return 0;

	__u64 sum = queue->sum, waiting = queue_waiting(sum, now_ns), since_ns = queue->since_ns;
	__s64 owed = waiting - queue->charged;
	__u64 owed_ns = owed > 0 ? (__u64)owed >> (WAITER_BITS - QUEUE_UNIT_BITS) : 0;

	queue->charged = waiting;
	queue->since_ns = now_ns;
	if (!window_is_open() || now_ns < since_ns)
		return 0;
	if (since_ns < window.start_ns)
		owed_ns = min_u64(owed_ns, (sum & WAITER_MASK) * in_window_ns(since_ns, now_ns));
	atomic_add(&cause->blame_ns, owed_ns);
	release->hold_ns = now_ns - since_ns;

	/* By chance, as holders take turns: at fixed steps one would get the others' blame too. */
	__u32 shift = was_sampled_lately(cause) ? COARSE_BLAME_STEP_SHIFT : BLAME_STEP_SHIFT;
	__u64 step_ns = max_u64(cause->blame_ns >> shift, LEAST_SAMPLE_STEP_NS);

	if (owed_ns > (step_ns >> CHANCE_BITS) * (bpf_get_prandom_u32() % (1U << CHANCE_BITS) + 1))
		release->blame_ns = max_u64(owed_ns, step_ns);
	return 0;
}

struct look_back {
	__u64 from_ns, at_ns, longest_ns;
};

static __always_inline __u64 step_back(struct look_back *look, __u64 to_ns)
{
	__u64 at_ns = look->at_ns;

	look->at_ns = min_u64(max_u64(to_ns, look->from_ns), at_ns);
	return at_ns - look->at_ns;
}

/* A language's lock is waited for at several lines, and in several ways. */
__global int is_same_queue(__u32 one, __u32 other)
{
	const struct cause *first = value_at(&causes, one), *second = value_at(&causes, other);

	return one == other || (first && second && first->construct && first->object &&
				first->object == second->object);
}

/* The first look finds the cause of the longest wait; the second sums. Returns whether to go on. */
__global int look_at_interval(struct thread *waker, struct snapshot_subject *subject,
			      struct look_back *look, __u32 age)
{
	if (!waker || !subject || !look)
		return false;

	const struct offcpu_interval *interval = interval_at(waker, waker->newest_interval - age);
	struct waker_time *time = &subject->waker_time;

	time->running_ns += step_back(look, interval->on_ns);
	time->runnable_ns += step_back(look, interval->woken_ns);
	if (!interval->off_ns || is_same_queue(interval->cause, subject->cause))
		return false; /* up to here it stood in the same queue */

	__u64 waited_ns = step_back(look, interval->off_ns);

	if (waited_ns > look->longest_ns) {
		look->longest_ns = waited_ns;
		time->cause = interval->cause;
	}
	time->waiting_ns += waited_ns;
	if (interval->cause == time->cause)
		time->cause_ns += waited_ns;
	return look->at_ns > look->from_ns;
}

int sum_waker_time(struct thread *waker, struct snapshot_subject *subject, __u64 from_ns,
		   __u64 now_ns)
{
	if (!waker || !subject)
		return 0;

	struct look_back look = { .from_ns = from_ns };

	for (int pass = 0; pass < 2; pass++) {
		subject->waker_time = (struct waker_time){ .cause = subject->waker_time.cause };
		look.at_ns = now_ns;
		for (__u32 age = 0;
		     age < OFFCPU_HISTORY && look_at_interval(waker, subject, &look, age); age++)
			;
	}
	return 0;
}
