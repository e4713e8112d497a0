/* Walks the frames of the current task's language runtime, once user space has described that. */
#pragma once

#include "bpf/task/call.h"
#include "bpf/vm/types.h"

extern struct vm_control vm_control;

HASH_MAP(struct vm_key, struct vm_config, 8192) vms __weak SEC(".maps");
/* What user space has found the waits of a site to be, by the frames of the first. */
HASH_MAP(__u64, struct vm_wait, 16384) wait_sites __weak SEC(".maps");

#if defined(__TARGET_ARCH_x86)
#define thread_pointer(task) ((task)->thread.fsbase)
#else
#define thread_pointer(task) ((task)->thread.uw.tp_value)
#endif

static __always_inline const struct vm_config *config_of(struct task_struct *task)
{
	struct vm_key key = { task->mm->start_stack, task->mm->end_code };

	return bpf_map_lookup_elem(&vms, &key);
}

/* NULL unless it has frames to walk. */
static __always_inline const struct vm_config *vm_of(struct task_struct *task)
{
	const struct vm_config *vm = vm_control.any ? config_of(task) : NULL;

	return vm && vm->walker ? vm : NULL;
}

/* A vm_stack without its frames. */
struct vm_stack_start {
	__u64 words[offsetof(struct vm_stack, frames) / sizeof(__u64)];
};

/* How much of a vm_stack the current task fills. */
int vm_stack_bytes(void);
/* Returns whether user space should see the result at once. */
int begin_vm_stack(struct vm_stack_start *start);
int walk_vm_stack(struct vm_stack *stack);
/* Tells apart the places in the language's code. 0 if the thread runs none. */
__u64 vm_fingerprint(struct thread *thread);
/* Fills thread->vm.wait for the wait that begins. */
int describe_vm_wait(struct thread *thread);
/* Looks again for what thread->vm.wait.site is. Returns whether that has just become known. */
int look_up_site(struct thread *thread);
