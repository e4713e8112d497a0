/*
 * A busy thread waits for work at the same place thousands of times a second. To classify a wait
 * takes reads of the kernel's memory and the target's, so such a wait is remembered for a while by
 * the registers and the state that it began with. A wait that holds up a request never is: two
 * callers can agree in all of those, and only their stacks tell whose line is to blame.
 */
#pragma once

#include "bpf/offcpu/counting.h"
#include "bpf/vm/peek.h"

#define MEMO_JIFFIES 16

/* All that the classification of such a wait looks at, but for the file behind a descriptor. */
static __always_inline __u64 signature_of_wait(struct task_struct *task,
					       const struct thread *thread, __u32 task_state)
{
	const struct pt_regs *regs = user_registers(task);
	__u64 number = (__u32)syscall_of(regs), operation = PT_REGS_PARM2(regs);
	__u64 state = number << 32 | task_state << 16 | thread->helping |
		      thread->totals.serves << 1 | (__u32)-requests_held(thread) >> 31 << 2 |
		      (__u32)-thread->upstream_open >> 31 << 3 | is_frozen(task) << 4;
	__u64 hash = mix(mix(state ^ thread->request_place << 5, PT_REGS_IP(regs)), regs->sp);
	enum call_class class = task_settings.call_classes[number & (SYSCALL_NUMBERS - 1)];

	hash = mix(hash, first_argument(regs));
	if (class == CALL_FUTEX || class == CALL_POLL) {
		/* A condition waits on a counter, of which only the values of a mutex matter. */
		__u64 expected = (__u32)PT_REGS_PARM3(regs);

		if ((operation & FUTEX_CMD_MASK) != FUTEX_WAIT || class == CALL_POLL)
			expected &= mask_if_below(expected - 2, 2);
		hash = mix(hash, expected << 32 ^ operation);
	}
	return hash;
}

static __always_inline struct wait_memo *memo_for(struct thread *thread, __u64 signature)
{
	return &thread->memos[signature & (WAIT_MEMOS - 1)];
}

/* Fills thread->wait, if it can. */
static __always_inline bool recall_wait(struct thread *thread, __u64 signature)
{
	const struct wait_memo *memo = memo_for(thread, signature);
	const struct cause *cause = value_at(&causes, memo->wait.cause);

	if (memo->signature != signature || this_jiffy() - memo->jiffy >= MEMO_JIFFIES || !cause ||
	    cause->wants_stack)
		return false;
	if (memo->lock_at && peek_int(NULL, memo->lock_at) != memo->lock_word)
		return false;
	if (vm_control.any) {
		thread->vm.wait = memo->vm_wait;
		thread->vm.site = thread->vm.wanted_since_ns = 0;
	}

	__u64 place = thread->wait.place;

	thread->wait = memo->wait;
	if (memo->wait.role == ROLE_FOR_WORK)
		turn_from_work(thread);
	else
		thread->wait.place = place;
	thread->brief_ns = room_in_batch(thread, cause);
	return true;
}

/* For a wait that can be brief. */
static __always_inline bool can_be_recalled(struct task_struct *task, const struct thread *thread)
{
	const struct wait *wait = &thread->wait;
	enum call_class class = class_of_slot(wait->slot);

	/* Go's waits depend on the calls of its whole process. */
	if (in_compat_syscall(task) || (thread->totals.runs_go && class == CALL_EPOLL))
		return false;
	if (wait->construct == CONSTRUCT_GIL)
		return true; /* the futex's address tells */
	if (wait->role != ROLE_FOR_WORK)
		return false;
	/* The descriptor lies in the target's memory. */
	if (class == CALL_POLL && wait->place & PLACE_DESCRIPTOR)
		return false;
	if (!thread->vm.cursor.thread || (class != CALL_FUTEX && class != CALL_POLL))
		return true;
	/* The same native code makes all of a language's waits, so a word must show what for. */
	return thread->vm.cursor.lock_at && wait->construct == CONSTRUCT_CONDITION;
}

static __always_inline void remember_wait(struct thread *thread, __u64 signature)
{
	struct wait_memo *memo = memo_for(thread, signature);

	memo->signature = signature;
	memo->jiffy = this_jiffy();
	memo->wait = thread->wait;
	memo->wait.wants_stack = false;
	memo->vm_wait = thread->vm.wait;
	memo->lock_at = thread->vm.cursor.lock_at;
	memo->lock_word = memo->lock_at ? peek_int(NULL, memo->lock_at) : 0;
}
