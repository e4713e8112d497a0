/* Which of the target's threads a debugger, or any other user of ptrace, is attached to. */
#pragma once

#include "bpf/thread.h"

/* tracers.bpf.c */
int set_traced(struct thread_clock *thread, __u32 traced);

/* A tracer stops a thread before it touches its code, so the thread's switches tell in time. */
static __always_inline void follow_tracer(struct task_struct *task, struct thread_clock *thread)
{
	if (task->ptrace || thread->traced)
		set_traced(thread, task->ptrace != 0);
}
