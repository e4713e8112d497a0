/* What the scheduler's hooks and the task iterator both do at a change of a thread's state. */
#pragma once

#include "bpf/task/thread.h"

#define QUOTA_JIFFIES 8 /* for so long, a thread that had no quota is taken to have none */
#define LONGEST_EDGE_NS (500 * NS_PER_US)

static __always_inline bool may_have_quota(const struct thread *thread)
{
	return this_jiffy() - thread->quota_jiffy >= QUOTA_JIFFIES;
}

/* See measure_edges(). */
static __always_inline bool is_edge(__s64 ns)
{
	return (__u64)ns + LONGEST_EDGE_NS < 2 * LONGEST_EDGE_NS;
}

/* Fills thread->wait for a task that is going to sleep, or sleeps. */
__hidden void classify_wait(struct task_struct *task, struct thread *thread, __u32 state);
/* For a wait whose site user space may have recognized since it began. */
int reclassify_wait(struct thread *thread);
/* Both return how much of the thread's present wait for a CPU a quota caused. */
__u64 throttled_until_refill(struct thread *thread, __u64 now_ns);
__u64 throttled_so_far(struct thread *thread, __u64 now_ns);
/* Reports and forgets a thread at its last switch, or when it leaves for another cgroup. */
__hidden int retire_thread(struct task_struct *task, struct thread *thread, __u64 now_ns,
			   bool left_target);
