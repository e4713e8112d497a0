#include "bpf/offcpu/queue.h"

int join_queue(struct thread *thread, __u64 key)
{
	__u32 index = key % LOCK_QUEUES ?: 1;
	struct lock_queue *queue = value_at(&lock_queues, index);

	if (!thread || !queue || (queue->key != key && queue->sum & WAITER_MASK))
		return 0;

	__u64 now_ns = interval_at(thread, thread->newest_interval)->off_ns;
	__u64 before = __sync_fetch_and_add(&queue->sum, -queue_stamp(now_ns));

	thread->queue = index;
	if (before & WAITER_MASK)
		return 0;
	/* What is still uncharged is of waiters that gave up, and its holder may be long gone. */
	queue->charged = before;
	queue->since_ns = now_ns;
	queue->key = key;
	return 0;
}
