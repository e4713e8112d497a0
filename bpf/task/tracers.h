/* Which of the target's threads a debugger, or any other user of ptrace, is attached to. */
#pragma once

#include "bpf/task/thread.h"

int set_traced(struct thread *thread, __u32 traced);
/* An heir is a process outside the target that may have the target's probes in its code. */
__hidden void add_heir(struct task_struct *task);
__hidden int is_heir(struct task_struct *task);
__hidden void outsider_is_traced(struct task_struct *task);

/* The verifier removes what this rules out, so other targets pay nothing for heirs. */
static __always_inline bool can_have_heirs(void)
{
	return task_settings.scope == SCOPE_CGROUP || !task_settings.follow_children;
}

/* A tracer stops a thread before it touches its code, so the thread's switches tell in time. */
static __always_inline void follow_tracer(struct task_struct *task, struct thread *thread)
{
	if (task->ptrace || thread->traced)
		set_traced(thread, task->ptrace != 0);
}
