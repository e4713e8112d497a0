/* What the scheduler's hooks and the task iterator both do at a change of a thread's state. */
#pragma once

#include "bpf/task/thread.h"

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
