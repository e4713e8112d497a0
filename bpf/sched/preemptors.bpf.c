/* Who had the CPU while a thread of the target was ready to run. */
#include "bpf/sched/preemptors.h"

#include "bpf/sched/types.h"
#include "bpf/task/ids.h"

#define LONGEST_SLICE_NS (20 * NS_PER_MS)
#define MAX_RT_PRIO 100

/* Short-lived processes give way to lasting ones. */
MAP(LRU_HASH, __u32, struct preemptor_counts, 2048) preemptors SEC(".maps");

/* A real-time task keeps no record of where its time slice began, so its mean one stands in. */
static __always_inline __u64 slice_ns(const struct task_struct *task)
{
	if (task->prio < MAX_RT_PRIO)
		return task->se.sum_exec_runtime / (task->nvcsw + task->nivcsw + 1);
	return task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
}

int charge_preemptor(__u64 longest_ns, __u64 sixteenths)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 key = task->tgid;
	struct preemptor_counts *preemptor = lookup_or_create(&preemptors, &key);

	if (!preemptor)
		return 0;
	if (!preemptor->ns) {
		preemptor->pid = visible_id(task->group_leader);
		preemptor->in_target = thread_of(task);
	}
	BPF_CORE_READ_INTO(&preemptor->name, task, group_leader, comm);
	atomic_add(&preemptor->ns, min_u64(min_u64(longest_ns, LONGEST_SLICE_NS), slice_ns(task)) *
					   sixteenths / 16);
	return 0;
}
