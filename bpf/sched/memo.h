/*
 * A busy thread waits for work at the same place thousands of times a second. To classify a wait
 * takes reads of the kernel's memory and the target's, so such a wait is remembered for a while by
 * the registers and the state that it began with. A wait that holds up a request never is: two
 * callers can agree in all of those, and only their stacks tell whose line is to blame.
 */
#pragma once

#include "bpf/offcpu/cause.h"
#include "bpf/vm/peek.h"

#define MEMO_JIFFIES 16

/* All that the classification of such a wait looks at, but for the file behind a descriptor. */
static __always_inline __u64 signature_of_wait(struct task_struct *task,
					       const struct thread *thread, __u32 task_state)
{
	const struct pt_regs *regs = user_registers(task);
	struct call call;

	read_call_in(task, regs, &call);

	__u64 state = (__u64)task_state << 32 | call.slot << 16 | (requests_held(thread) > 0) |
		      thread->helping << 1 | (thread->upstream_open > 0) << 2 |
		      thread->totals.serves << 3 | is_stopped(task, task_state) << 4 |
		      (saw_upstream && process_awaits_upstream(thread)) << 5;
	__u64 hash = mix(mix(state ^ thread->request_place << 6, PT_REGS_IP(regs)), call.sp);

	hash = mix(hash, call.args[0]);
	if (call.class != CALL_FUTEX)
		return call.class == CALL_POLL ? mix(hash, call.args[1]) : hash;

	/* A condition waits on a counter, of which only the values of a mutex matter. */
	__u64 expected = (call.args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET
				 ? min_u64((__u32)call.args[2], 4)
				 : call.args[2];

	return mix(hash, expected << 32 | call.args[1] << 1 | !call.args[3]);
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
	if (vm_control.any) {
		if (memo->lock_at && peek_int(NULL, memo->lock_at) != memo->vm_wait.lock)
			return false;
		thread->vm.wait = memo->vm_wait;
		thread->vm.site = thread->vm.wanted_since_ns = 0;
	}

	__u64 place = thread->wait.place;

	thread->wait = memo->wait;
	if (memo->wait.role == ROLE_FOR_WORK)
		turn_from_work(thread);
	else
		thread->wait.place = place;
	return true;
}

static __always_inline bool can_be_recalled(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;
	enum call_class class = class_of_slot(wait->slot);

	if (wait->construct == CONSTRUCT_GIL)
		return true; /* the futex's address tells */
	if (wait->role != ROLE_FOR_WORK || wait->ring || thread->vm.site)
		return false;
	/* The descriptor lies in the target's memory. */
	if (class == CALL_POLL && wait->place & PLACE_DESCRIPTOR)
		return false;
	if (!thread->vm.cursor.thread || (class != CALL_FUTEX && class != CALL_POLL))
		return true;
	/* The same native code makes all of a language's waits. Only a JVM's shows what for. */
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
}
