/*
 * Waits, summed by cause. Unwinding each would cost far too much, so a cause is told by a
 * fingerprint of the stack, and only a sample of its waits is unwound.
 */
#pragma once

#include "bpf/offcpu/types.h"
#include "bpf/stack/snapshot.h"

#define LEAST_SAMPLE_STEP_NS (200 * NS_PER_US)

/* User space gives it CAUSES entries, if waits are explained. The flag aligns them. */
MAP_OF(ARRAY, __u32, struct cause, 1, BPF_F_MMAPABLE) causes __weak SEC(".maps");

/* Tells one lock from another, where the wait shows which it is; else 0. */
static __always_inline __u64 lock_of(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	if (!wait->is_mutex || !wait->object)
		return 0;
	return mix(mix(0, wait->object), wait->is_private ? thread->totals.process_id : 0);
}

static __always_inline void describe_subject_of_wait(struct snapshot_subject *subject,
						     const struct thread *thread,
						     enum snapshot_kind kind)
{
	__builtin_memset(subject, 0, sizeof(*subject));
	subject->process_id = thread->totals.process_id;
	subject->tid = thread->totals.tid;
	subject->kind = kind;
	subject->in_target = true;
	subject->cause = thread->wait.cause;
	subject->address = thread->wait.object_kind == OBJECT_LOCK ? thread->wait.object : 0;
	subject->site = thread->vm.site;
	subject->in_futex = class_of_slot(thread->wait.slot) == CALL_FUTEX;
}

/* A cause that is sampled at such a rate takes larger steps. */
static __always_inline bool was_sampled_lately(const struct cause *cause)
{
	return ns_since_jiffy(cause->sampled_jiffy) < 30 * NS_PER_MS;
}

/* Another task's memory is out of reach here. */
static __always_inline void snapshot_sleeper(struct task_struct *task, const struct thread *thread)
{
	struct stack_record *record = bpf_ringbuf_reserve(&snapshots, sizeof(*record), 0);

	if (!record) {
		count_loss(LOSS_WAIT_STACKS, 1);
		return;
	}
	describe_task(record, task);
	describe_subject_of_wait(&record->subject, thread, SNAPSHOT_SLEEPER);
	record->has_user_stack = has_user_stack(task);
	record->page_count = record->own_count = record->chain_bytes = 0;
	record->kernel_bytes = bpf_get_task_stack(task, record->kernel, sizeof(record->kernel), 0);
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

/* Sets thread->wait.cause and wants_stack. `is_current` if the task's memory can be read. */
__hidden int assign_cause(struct task_struct *task, struct thread *thread, bool is_current);
/* Moves a wait whose end has shown its reason and object to a cause of its own. */
int reassign_cause(struct thread *thread);
/* Gives the present wait a cause to itself: two callers in one library can share a fingerprint. */
int separate_cause(struct thread *thread);
/* False if too many wakes have been sampled of late. Else the next wait's stack is wanted too. */
int claim_wake_sample(struct snapshot_subject *subject, __u64 now_ns);
int count_hold(struct thread *waker, struct thread *woken, __u64 now_ns);
/* Fills subject->waker_time, unless `waker` is NULL. */
int sum_waker_time(struct thread *waker, struct snapshot_subject *subject, __u64 from_ns,
		   __u64 now_ns);

struct release {
	__u64 hold_ns;	/* for how long the holder kept anyone waiting */
	__u64 blame_ns; /* the waiting that a sample of it would stand for, or 0 if none is due */
};

/* The current task releases the lock that `woken` waits for. */
int charge_holder(struct thread *woken, struct release *release, __u64 now_ns);
