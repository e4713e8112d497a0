#pragma once

#include "bpf/task/thread.h"

/* Reports and forgets a thread at its last switch, or when it leaves for another cgroup. */
__hidden int retire_thread(struct task_struct *task, struct thread *thread, __u64 now_ns,
			   bool left_target);
