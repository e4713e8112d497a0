#pragma once

#include "bpf/task/thread.h"

/* Reports and forgets a thread at its last switch. */
__hidden int thread_exited(struct task_struct *task, struct thread_clock *thread, __u64 now_ns);
