/*
 * The threads that wait for one lock. Whoever releases it is charged all their waiting since the
 * release before, so a holder need not have waited itself to be seen.
 */
#pragma once

#include "bpf/offcpu/types.h"
#include "bpf/task/thread.h"

/* User space gives it LOCK_QUEUES entries, if waits are explained. */
MAP(ARRAY, __u32, struct lock_queue, 1) lock_queues __weak SEC(".maps");

#define WAITER_BITS 16
#define WAITER_MASK ((1ULL << WAITER_BITS) - 1)
#define QUEUE_UNIT_BITS 8

/* What a waiter that comes now takes from lock_queue.sum, and one that goes adds. */
static __always_inline __u64 queue_stamp(__u64 now_ns)
{
	return (now_ns >> QUEUE_UNIT_BITS << WAITER_BITS) - 1;
}

/* All the waiting so far, above WAITER_BITS bits that are 0. Only differences mean anything. */
static __always_inline __u64 queue_waiting(__u64 sum, __u64 now_ns)
{
	return sum + (sum & WAITER_MASK) * queue_stamp(now_ns);
}

static __always_inline struct lock_queue *queue_of(const struct thread *thread)
{
	return thread->queue ? value_at(&lock_queues, thread->queue) : NULL;
}

static __always_inline void leave_queue(struct thread *thread, __u64 now_ns)
{
	struct lock_queue *queue = queue_of(thread);

	if (!queue)
		return;
	thread->queue = 0;
	atomic_add(&queue->sum, queue_stamp(now_ns));
}

/* Since when the present holder has kept the thread waiting. */
static __always_inline __u64 held_up_since_ns(const struct thread *thread)
{
	const struct lock_queue *queue = queue_of(thread);

	return max_u64(thread->since_ns, queue ? queue->since_ns : 0);
}

/* Does nothing if another lock has waiters in the same entry. */
int join_queue(struct thread *thread, __u64 key);
