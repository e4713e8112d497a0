/*
 * The two switches of a busy thread that nothing is special about, in a straight line: see
 * socket/routine.h. At any doubt they change nothing and return false.
 */
#pragma once

#include "bpf/offcpu/counting.h"
#include "bpf/sched/memo.h"
#include "bpf/sched/preemptors.h"
#include "bpf/sched/states.h"
#include "bpf/syscalls/syscalls.h"
#include "bpf/trace/trace.h"

/* So that nothing of the time since then has to be cut off. */
static __always_inline bool lies_in_window(const struct thread *thread, __u64 from_ns, __u64 now_ns)
{
	return window_is_open() && from_ns >= window.start_ns && now_ns >= thread->since_ns;
}

/* After a preemption, or a brief wait. */
static __always_inline bool switch_in_routinely(struct thread *thread, __u64 now_ns)
{
	struct offcpu_interval *interval = interval_at(thread, thread->newest_interval);
	const struct wait *wait = &thread->wait;
	__u64 off_ns = interval->off_ns, woken_ns = thread->since_ns;
	__u64 runnable_ns = now_ns - woken_ns, preempted_ns = thread->preempted_ns;

	if (thread->state != THREAD_RUNNABLE || !lies_in_window(thread, off_ns, now_ns))
		return false;
	if (runnable_ns >= LEAST_PREEMPTION_NS) {
		preempted_ns += runnable_ns;
		if (may_have_quota(thread) ||
		    (settings.explain_waits &&
		     (runnable_ns >= STARVATION_NS || preempted_ns >= preemptor_step_ns(thread))))
			return false;
	}
	if (interval->woken_ns != off_ns) {
		if (interval->woken_ns || !wait->is_routine ||
		    !is_batch_of(batch_for(thread), wait))
			return false;
		interval->woken_ns = woken_ns;
		interval->upstream_open =
			saw_upstream && wait->parks && process_awaits_upstream(thread);
		describe_interval(interval, wait);
		thread->polled_ns = choose(-(__u64)wait->polls, woken_ns, thread->polled_ns);
		thread->just_woken |= wait->is_programs_own;
		charge_wait(thread, &thread->totals, woken_ns - off_ns);
		add_to_own_batch(batch_for(thread), woken_ns - off_ns, now_ns);
		charge_syscall(wait->slot, now_ns - off_ns);
	}
	interval->on_ns = thread->since_ns = now_ns;
	thread->preempted_ns = preempted_ns;
	thread->totals.runnable_ns += runnable_ns;
	thread->state = THREAD_RUNNING;
	return true;
}

/* For a preemption, or a wait that is recalled. */
static __always_inline bool switch_out_routinely(struct task_struct *task, struct thread *thread,
						 __u32 task_state, __u64 now_ns)
{
	__u64 ran_ns = now_ns - thread->since_ns, kernel_cpu_ns = task->se.sum_exec_runtime;
	__s64 edge_ns = kernel_cpu_ns - thread->kernel_cpu_ns - ran_ns;
	__u64 woken_ns = now_ns;
	__u32 state = THREAD_RUNNABLE;

	if (thread->state != THREAD_RUNNING || !lies_in_window(thread, thread->since_ns, now_ns) ||
	    !is_edge(edge_ns) || (task->ptrace | thread->traced))
		return false;
	if (task_state != TASK_RUNNING) {
		if (syscall_burst.end_ns || thread->trace.following | thread->trace.weight ||
		    !recall_wait(thread, signature_of_wait(task, thread, task_state)))
			return false;
		if (trace_settings.enabled && thread->wait.parks)
			leave_request(&thread->trace, kernel_cpu_ns);
		woken_ns = 0;
		state = THREAD_WAITING;
	}
	begin_interval(thread, now_ns)->woken_ns = woken_ns;
	thread->kernel_cpu_ns = kernel_cpu_ns;
	thread->totals.switches++;
	thread->totals.edge_ns += edge_ns;
	thread->totals.running_ns += ran_ns;
	thread->since_ns = now_ns;
	thread->state = state;
	return true;
}
