#include "collect/stacks/store.h"

#include <string.h>
#include <sys/param.h>

#include "collect/kernel/procfs.h"
#include "util/alloc.h"

#define MAX_USER_FRAMES 512
#define MAX_LOCATIONS 250000
#define MAX_NODES 4000000

struct unwinding {
	struct vm *vm;
	const struct vm_stack *walked;
	size_t count;
	struct code_location frames[MAX_USER_FRAMES];
	struct frame_state states[MAX_USER_FRAMES];
	struct mixed_stack mixed;
};

int stack_store_open(struct stack_store *store, bool follow_children, struct error *err)
{
	store->locations = KEY_TABLE(struct location, MAX_LOCATIONS);
	store->named = KEY_TABLE(struct named_location, MAX_LOCATIONS);
	store->unwinding = xcalloc(1, sizeof(*store->unwinding));
	store->nodes = KEY_TABLE(struct stack_node, MAX_NODES);
	return spaces_open(&store->spaces, follow_children, err);
}

static void set_registers(struct snapshot *snapshot, const struct stack_record *record)
{
#if defined(__x86_64__)
	/* ax, cx, dx, bx, sp, bp, si, di and ip, by their 64-bit numbers. */
	static const int i386_order[] = { 0, 2, 1, 3, 7, 6, 4, 5, 16 };
	const size_t registers = 17;

	snapshot->machine = record->compat ? EM_386 : EM_X86_64;
	for (size_t i = 0; i < (record->compat ? ARRAY_LEN(i386_order) : registers); i++)
		snapshot->registers[i] = record->compat ? (uint32_t)record->registers[i386_order[i]]
							: record->registers[i];
#else
	snapshot->machine = EM_AARCH64;
	memcpy(snapshot->registers, record->registers, sizeof(snapshot->registers));
#endif
}

static enum step_outcome step_in_vm(void *context, const struct frame_state *frame,
				    struct frame_state *caller)
{
	const struct unwinding *unwinding = context;

	return unwinding->vm->image->runtime->reader->step(unwinding->vm, unwinding->walked, frame,
							   caller);
}

static enum unwind_end unwind_snapshot(struct unwinding *unwinding,
				       const struct process_space *process,
				       const struct snapshot *snapshot)
{
	struct vm *vm = unwinding->vm;
	const struct unwind_guide guide = { vm && vm->image->runtime->reader->step ? step_in_vm
										   : NULL,
					    unwinding, unwinding->states };
	enum unwind_end end = unwind(&process->code, snapshot, vm ? &guide : NULL,
				     unwinding->frames, MAX_USER_FRAMES, &unwinding->count);

	if (!vm)
		return end;
	vm_mix(vm, unwinding->walked, unwinding->states, unwinding->count, end == UNWIND_WHOLE,
	       &unwinding->mixed);
	return unwinding->mixed.cut ? UNWIND_CUT : end;
}

static enum unwind_end unwind_record(struct stack_store *store, struct process_space *process,
				     const struct stack_record *record)
{
	struct unwinding *unwinding = store->unwinding;
	uint64_t page_addresses[STACK_PAGES];
	struct snapshot snapshot = {
		.page_count = MIN(record->page_count, STACK_PAGES),
		.page_addresses = page_addresses,
		.pages = (const uint8_t *)(record + 1),
		.cut = record->cut,
		.chain_length = MAX(record->chain_bytes, 0) / sizeof(__u64),
		.chain = (const uint64_t *)record->chain,
	};

	snapshot.own_count = MIN(record->own_count, snapshot.page_count);
	snapshot.own_base = record->own_base;
	snapshot.page_count -= snapshot.own_count;
	for (size_t i = 0; i < snapshot.page_count; i++)
		page_addresses[i] = record->base + (uint64_t)record->pages[i] * STACK_PAGE_BYTES;
	set_registers(&snapshot, record);
	unwinding->vm = record->compat ? NULL : spaces_vm(&store->spaces, process);
	unwinding->walked = vm_stack_of(record);
	if (unwinding->vm && unwinding->walked) {
		vm_learn(unwinding->vm, &unwinding->walked->cursor);
		process_vm_publish(&store->spaces.vms, &process->runtime);
	}
	return unwind_snapshot(unwinding, process, &snapshot);
}

static struct jit *jit_of(struct stack_store *store, struct process_space *process, uint64_t now_ns)
{
	if (!process->jit)
		*vec_push(&store->jits) = process->jit =
			jit_create(process->pid, procfs_own_pid(process->pid),
				   procfs_program(process->pid), process->root_fd);

	const struct vm *vm = process->runtime.vm;
	const struct vm_reader *reader = vm ? vm->image->runtime->reader : NULL;

	process->jit->has_reader = vm && (reader->name_code || reader->may_compile);
	process->jit->is_read = process->jit->has_reader && vm->named_frames;
	jit_keep_map(process->jit, now_ns);
	return process->jit;
}

static uint32_t add_callee(struct stack_store *store, uint32_t caller, struct location location)
{
	struct stack_node node = { caller, key_table_add(&store->locations, &location) };

	if (node.parent == NO_INDEX || node.location == NO_INDEX)
		return NO_INDEX;
	return key_table_add(&store->nodes, &node);
}

static uint32_t add_native(struct stack_store *store, uint32_t caller,
			   struct process_space *process, struct code_location code,
			   uint64_t now_ns)
{
	struct jit *jit = code.module ? NULL : jit_of(store, process, now_ns);

	return add_callee(store, caller,
			  (struct location){ code.module, jit, code.address, false });
}

static uint32_t add_named(struct stack_store *store, uint32_t caller, const struct vm *vm,
			  const struct vm_name *name)
{
	struct named_location named = { name->function, name->file, vm->image, name->line,
					name->inlined };
	uint32_t index = key_table_add(&store->named, &named);

	if (index == NO_INDEX)
		return NO_INDEX;
	return add_callee(store, caller, (struct location){ .address = index, .is_named = true });
}

static uint32_t add_root(struct stack_store *store, enum unwind_end end)
{
	return key_table_add(&store->nodes, &(struct stack_node){ NO_INDEX, end });
}

static uint32_t add_user_stack(struct stack_store *store, const struct stack_record *record)
{
	struct process_space *process =
		spaces_process(&store->spaces, PID_OF(record->subject.process_id));
	const struct unwinding *unwinding = store->unwinding;

	process->in_target |= record->subject.in_target;

	uint32_t node = add_root(store, unwind_record(store, process, record));

	for (size_t i = unwinding->vm ? unwinding->mixed.count : unwinding->count; i--;) {
		const struct mixed_frame *frame =
			unwinding->vm ? &unwinding->mixed.frames[i] : NULL;

		if (frame && frame->name.function)
			node = add_named(store, node, unwinding->vm, &frame->name);
		else
			node = add_native(store, node, process,
					  unwinding->frames[frame ? frame->native : i],
					  record->time_ns);
	}
	return node;
}

uint32_t stack_store_add(struct stack_store *store, const struct stack_record *record)
{
	spaces_advance(&store->spaces, record->time_ns);

	uint32_t node = record->has_user_stack ? add_user_stack(store, record)
					       : add_root(store, UNWIND_WHOLE);

	for (size_t i = MAX(record->kernel_bytes, 0) / sizeof(__u64); i--;)
		node = add_callee(store, node,
				  (struct location){ .address = record->kernel[i] - (i > 0) });
	return node;
}

uint32_t stack_store_add_calls(struct stack_store *store, pid_t pid,
			       const uint64_t *return_addresses, size_t count, enum unwind_end end)
{
	struct process_space *process = spaces_process(&store->spaces, pid);
	uint32_t node = add_root(store, end);
	struct code_location call;

	while (count--) {
		address_space_locate(&process->code, return_addresses[count] - 1, &call);
		node = add_native(store, node, process, call, 0);
	}
	return node;
}

void stack_store_close(struct stack_store *store)
{
	vec_for_each(jit, &store->jits)
		jit_free(*jit);
	vec_free(&store->jits);
	key_table_free(&store->locations);
	key_table_free(&store->named);
	key_table_free(&store->nodes);
	vec_free(&store->stalls);
	free(store->unwinding);
	spaces_close(&store->spaces);
}
