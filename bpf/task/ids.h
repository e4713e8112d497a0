#pragma once

#include "bpf/task/thread.h"

/* Not const: BPF_CORE_READ declares a variable of the type that it reads, and then writes it. */
static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + bpf_core_field_offset(pid->numbers) +
	       (__u64)level * bpf_core_type_size(struct upid);
}

/* The task's id as perfbpf sees it; 0 if it is outside perfbpf's PID namespace. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, task_control.pid_level);

	if (BPF_CORE_READ(pid, level) < task_control.pid_level ||
	    (__u64)BPF_CORE_READ(upid, ns) != task_control.pid_namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* The id that the task sees for itself; 0 if that is visible_id(). */
static __always_inline __u32 inner_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	return level > task_control.pid_level ? BPF_CORE_READ(upid, nr) : 0;
}

static __always_inline __u64 pid_namespace_of(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, BPF_CORE_READ(pid, level));

	return (__u64)BPF_CORE_READ(upid, ns);
}

static __always_inline __u64 process_id_of(struct task_struct *task)
{
	return (__u64)visible_id(task->group_leader) << 32 | (__u32)task->group_leader->start_time;
}
