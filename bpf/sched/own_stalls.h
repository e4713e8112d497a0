/*
 * Waits that perfbpf itself causes. For each probe that it places or removes, the kernel locks the
 * memory map of every process that maps the file, and holds up every fork. Reading smaps_rollup
 * takes the same lock.
 */
#pragma once

#include "bpf/sched/types.h"
#include "bpf/task/thread.h"

struct own_stalls own_stalls __weak SEC(".bss");

static __always_inline struct probe_change_times *newest_change(void)
{
	return &own_stalls.changes[(own_stalls.changes_begun - 1) % PROBE_CHANGES];
}

static __always_inline bool probes_are_changing(void)
{
	return own_stalls.changes_begun && !newest_change()->to_ns;
}

/* The disk's interrupt may land on perfbpf, and so wake the thread in its name. */
static __always_inline bool awaits_disk(const struct thread *thread)
{
	return thread->wait.reason == WAIT_DISK || thread->wait.reads_disk;
}

/* Whether the task that is ending this wait, the current one, is perfbpf releasing a kernel lock.
 */
static __always_inline bool is_own_stall(struct task_struct *task, const struct thread *thread)
{
	if (!(task->__state & TASK_UNINTERRUPTIBLE) || awaits_disk(thread) ||
	    (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm, exe_file) !=
		    task_control.own_program)
		return false;
	/* A wait for a locked page counts as I/O, also if it is locked for a probe. */
	return !bit_of(task, in_iowait) || probes_are_changing();
}

/* The thread had work to do, so the time passes for a preemption, and makes no wait of its own. */
static __always_inline void end_own_stall(struct thread *thread, __u64 now_ns)
{
	struct offcpu_interval *interval = interval_at(thread, thread->newest_interval);
	struct probe_change_times *change = newest_change();
	__u64 ns = in_window_ns(thread->since_ns, now_ns);

	interval->woken_ns = interval->off_ns;
	thread->state = THREAD_RUNNABLE;
	if (!ns)
		return;
	atomic_add(&own_stalls.count, 1);
	atomic_add(&own_stalls.total_ns, ns);
	own_stalls.longest_ns = max_u64(own_stalls.longest_ns, ns);
	if (!change->to_ns)
		change->held_ns = max_u64(change->held_ns, ns);
}
