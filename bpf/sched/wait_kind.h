#pragma once

#include "bpf/task/thread.h"

/* Fills thread->wait for a task that is going to sleep, or sleeps. */
__hidden int classify_wait(struct task_struct *task, struct thread *thread, __u32 state);
