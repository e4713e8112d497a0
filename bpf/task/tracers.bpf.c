/* Counts the target's traced threads, and raises an alarm for each new one. */
#include "bpf/task/tracers.h"

#include "bpf/task/ids.h"

/* Only whether it is empty matters. libbpf rounds its size up to a page. */
RING_BUFFER(4096) tracer_alarms SEC(".maps");

/*
 * Processes outside the target that may have its probes in their code: they were forked from it, or
 * have left it. The value is the address space that has them, which exec replaces.
 */
MAP_OF(TASK_STORAGE, int, __u64, 0, BPF_F_NO_PREALLOC) heirs SEC(".maps");

static __always_inline void raise_alarm(__u32 pid)
{
	task_control.traced_pid = pid;
	bpf_ringbuf_output(&tracer_alarms, &pid, sizeof(pid), BPF_RB_FORCE_WAKEUP);
	atomic_add(&task_control.tracer_alarms, 1);
}

__global int set_traced(struct thread *thread, __u32 traced)
{
	__u32 was = traced ? 0 : 1;

	/* The iterator and the switch hook can both find the change. */
	if (!thread || __sync_val_compare_and_swap(&thread->traced, was, 1 - was) != was)
		return 0;
	atomic_add(&task_control.traced_threads, traced ? 1 : -1);
	if (traced)
		raise_alarm(thread->totals.pid);
	return 0;
}

__hidden void add_heir(struct task_struct *task)
{
	__u64 *space = bpf_task_storage_get(&heirs, task->group_leader, NULL,
					    BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (space)
		*space = (__u64)BPF_CORE_READ(task, mm);
}

/* NULL unless the task is an heir that has not called exec since. */
static __always_inline __u64 *standing_inheritance(struct task_struct *task)
{
	__u64 *space = bpf_task_storage_get(&heirs, task->group_leader, NULL, 0);

	return space && *space && *space == (__u64)BPF_CORE_READ(task, mm) ? space : NULL;
}

__hidden int is_heir(struct task_struct *task)
{
	return standing_inheritance(task) != NULL;
}

/* One alarm is enough: the probes then go from every process, and come back only in the target. */
__hidden void outsider_is_traced(struct task_struct *task)
{
	__u64 *space = standing_inheritance(task);

	if (!space)
		return;
	*space = 0;
	raise_alarm(visible_id(task->group_leader));
}
