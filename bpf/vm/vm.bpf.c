#include "bpf/vm/vm.h"

#include "bpf/vm/fingerprint.h"
#include "bpf/vm/walkers.h"

#define SEARCH_AGAIN_JIFFIES 4

struct vm_control vm_control SEC(".bss");

struct walk {
	const struct vm_config *vm;
	struct vm_cursor *cursor;
	union {
		void *stack; /* typed, clang 14 would only declare the type for the verifier */
		struct python_search search;
	};
};

__global int search_step(const struct vm_config *vm, struct vm_cursor *cursor,
			 struct python_search *search)
{
	return vm && cursor && search && python_search_step(vm, cursor, search);
}

static long take_search_step(__u32 index, struct walk *walk)
{
	return stop_if(!search_step(walk->vm, walk->cursor, &walk->search));
}

/* Returns whether there was a frame. */
__global int frame_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	if (!vm || !cursor || !cursor->next)
		return false;
	walker_step(vm, cursor);
	return true;
}

static __always_inline void copy_registers(struct vm_cursor *cursor, struct task_struct *task)
{
	const struct pt_regs *regs = user_registers(task);

	cursor->thread_pointer = thread_pointer(task);
	cursor->sp = regs->sp;
	cursor->fp = PT_REGS_FP(regs);
#if defined(__TARGET_ARCH_x86)
	cursor->pinned[0] = regs->r14;
	cursor->pinned[1] = regs->r15;
#else
	cursor->pinned[0] = regs->regs[27];
	cursor->pinned[1] = regs->regs[28];
#endif
}

/* A native thread in a Python process is searched for in vain, so that is not done each time. */
__global int begin_walk(const struct vm_config *vm, struct vm_cursor *cursor, struct thread *thread)
{
	if (!vm || !cursor || !thread)
		return false;
	copy_registers(cursor, bpf_get_current_task_btf());
	cursor->thread = thread->vm.known_as;
	if (walker_begin(vm, cursor))
		return true;
	cursor->thread = 0;
	if (vm->walker != WALKER_PYTHON ||
	    this_jiffy() - thread->vm.missed_jiffy < SEARCH_AGAIN_JIFFIES)
		return false;

	struct walk walk = { vm, cursor, .search = python_search_begin(vm, cursor) };

	bpf_loop(MOST_VM_THREADS, take_search_step, &walk, 0);
	if (cursor->next) {
		thread->vm.known_as = cursor->thread;
		return true;
	}
	thread->vm.missed_jiffy = this_jiffy();
	cursor->thread = 0;
	return false;
}

static long keep_frame(__u32 index, struct walk *walk)
{
	struct vm_stack *stack = walk->stack;
	bool found = frame_step(walk->vm, walk->cursor);

	if (found) {
		stack->frames[bounded(index, VM_FRAMES)] = stack->cursor.found;
		stack->count = index + 1;
	}
	return stop_if(!found);
}

int vm_stack_bytes(void)
{
	const struct vm_config *vm = vm_of(bpf_get_current_task_btf());

	if (!vm)
		return 0;
	return walker_takes_steps(vm) ? sizeof(struct vm_stack) : sizeof(struct vm_stack_start);
}

int begin_vm_stack(struct vm_stack_start *start)
{
	const struct vm_config *vm = vm_of(bpf_get_current_task_btf());
	struct vm_stack *stack = (void *)start;

	if (!stack)
		return false;
	stack->cursor = (struct vm_cursor){ 0 };
	stack->count = stack->holds_interpreter_lock = 0;
	if (!vm)
		return false;
	if (!begin_walk(vm, &stack->cursor, current_thread())) {
		stack->cursor.next = 0;
		return walker_is_learning(vm);
	}
	stack->holds_interpreter_lock = walker_holds_interpreter_lock(vm, &stack->cursor);
	return false;
}

int walk_vm_stack(struct vm_stack *stack)
{
	const struct vm_config *vm = stack ? vm_of(bpf_get_current_task_btf()) : NULL;

	if (!stack || !vm)
		return 0;

	struct walk walk = { vm, &stack->cursor, .stack = stack };

	bpf_loop(VM_FRAMES, keep_frame, &walk, 0);
	return 0;
}

/* No bpf_loop(): its callback would be one call too deep for the stack of older kernels. */
static __always_inline __u64 mix_frames(const struct vm_config *vm, struct vm_cursor *cursor)
{
	__u64 hash = 0;

	if (vm->walker == WALKER_PYTHON)
		return mix_python_calls(vm, cursor);
	if (vm->walker == WALKER_RUBY)
		return mix_ruby_calls(vm, cursor);
	if (vm->walker == WALKER_HOTSPOT)
		return mix_java_calls(vm, cursor);
#pragma nounroll
	for (int i = 0; i < FINGERPRINT_FRAMES && frame_step(vm, cursor); i++)
		hash = mix(hash, (__u64)cursor->found.check << 32 | cursor->found.position);
	return hash;
}

__u64 vm_fingerprint(struct thread *thread)
{
	const struct vm_config *vm = vm_of(bpf_get_current_task_btf());

	if (!thread || !vm)
		return 0;
	thread->vm.cursor.brief = true;
	thread->vm.cursor.lock_at = 0;
	return begin_walk(vm, &thread->vm.cursor, thread) ? mix_frames(vm, &thread->vm.cursor) : 0;
}

int look_up_site(struct thread *thread)
{
	const struct vm_wait *known =
		thread && thread->vm.site ? value_at(&wait_sites, thread->vm.site) : NULL;

	if (!known)
		return false;
	thread->vm.site = 0;
	thread->vm.wait.construct = known->construct;
	thread->vm.wait.lock = thread->vm.wait.lock ?: known->lock;
	return true;
}

int describe_vm_wait(struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct call call;

	if (!thread)
		return 0;
	read_call(task, &call);

	struct thread_vm *own = &thread->vm;
	__u64 last_lock = own->wait.lock;

	own->wait = (struct vm_wait){ 0 };
	own->fingerprint = own->site = own->holds_interpreter_lock = own->cursor.lock_at = 0;
	if (call.class == CALL_EPOLL || call.class == CALL_ACCEPT)
		return 0;

	const struct vm_config *vm = vm_of(task);

	if (!vm)
		return 0;
	own->cursor.brief = true;
	own->cursor.futex = call.class == CALL_FUTEX ? call.args[0] : 0;
	own->cursor.awaited =
		(call.args[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ? (__u32)call.args[2] : 0;
	/* That is most of a Python's waits, and takes no read to tell. */
	if (vm->walker != WALKER_PYTHON || !python_awaits_gil(vm, own->cursor.futex))
		begin_walk(vm, &own->cursor, thread);

	/* Ruby lets one of its threads sleep in poll(), to take the signals. */
	bool can_be_construct =
		call.class == CALL_FUTEX || (call.class == CALL_POLL && vm->walker == WALKER_RUBY);

	if (can_be_construct)
		own->wait = walker_wait(vm, &own->cursor);
	if (walker_reuses_locks(vm) && has_request(thread))
		own->cursor.lock_at = 0;
	if (own->wait.lock != last_lock)
		own->wanted_since_ns = 0;
	/* That can happen at any line, which is then not the one to blame. */
	if (construct_is_runtimes_own(own->wait.construct))
		return 0;
	own->holds_interpreter_lock = walker_holds_interpreter_lock(vm, &own->cursor);
	own->fingerprint = mix_frames(vm, &own->cursor);
	if (can_be_construct && own->cursor.thread && !own->wait.construct) {
		own->site = mix(mix(own->fingerprint, task->mm->start_stack),
				own->cursor.thread_pointer - call.sp < NEAR_SP_BYTES
					? own->cursor.thread_pointer - call.sp
					: call.sp);
		look_up_site(thread);
	}
	return 0;
}
