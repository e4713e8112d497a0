/*
 * Adds waits to their causes. All the threads of a pool wait in one cause, and would fight over its
 * cache line. So each sums its brief waits in a batch, which stays a tiny part of the cause's
 * total. Counts and times are exact. In the histogram, one wait that is drawn stands for its batch.
 */
#pragma once

#include "bpf/offcpu/cause.h"

#define LONGEST_BRIEF_NS (4 * NS_PER_MS)

/* Empties the batch into its cause. */
int count_batch(struct wait_batch *batch);
/* For the present wait. Returns the time that a sample of its wake would stand for, or 0 if none is
 * due. */
__u64 count_wait(struct thread *thread, __u64 ns);
/* Before the thread's last report. */
int count_batches(struct thread *thread);

static __always_inline struct wait_batch *batch_for(struct thread *thread)
{
	return &thread->batches[thread->wait.cause & (WAIT_BATCHES - 1)];
}

static __always_inline bool is_batch_of(const struct wait_batch *batch, const struct wait *wait)
{
	return batch->cause == wait->cause && batch->role == wait->role &&
	       batch->reason == wait->reason;
}

/* How long the wait that begins may last, and still go to a batch. */
static __always_inline __u32 room_in_batch(struct thread *thread, const struct cause *cause)
{
	if (!settings.explain_waits)
		return LONGEST_BRIEF_NS;

	__u64 most_ns = cause->batch_ns, taken_ns = batch_for(thread)->ns;
	__u64 room_ns = (most_ns - taken_ns) & mask_if_below(taken_ns, most_ns);

	return choose(mask_if_below(room_ns, LONGEST_BRIEF_NS), room_ns, LONGEST_BRIEF_NS);
}

/* The low bits of `now_ns` serve as chance. */
static __always_inline void add_to_own_batch(struct wait_batch *batch, __u32 ns, __u64 now_ns)
{
	__u64 is_drawn = mask_if_below((mix(0, now_ns) >> 32) * ++batch->count >> 32, 1);

	batch->ns += ns;
	batch->max_ns = choose(mask_if_below(batch->max_ns, ns), ns, batch->max_ns);
	batch->drawn_ns = choose(is_drawn, ns, batch->drawn_ns);
}

static __always_inline void add_to_batch(struct thread *thread, __u32 ns, __u64 now_ns)
{
	const struct wait *wait = &thread->wait;
	struct wait_batch *batch = batch_for(thread);

	if (!is_batch_of(batch, wait)) {
		count_batch(batch);
		batch->cause = wait->cause;
		batch->role = wait->role;
		batch->reason = wait->reason;
	}
	add_to_own_batch(batch, ns, now_ns);
}
