#include "collect/stacks/store.h"

#include <string.h>
#include <sys/param.h>

#include "binary/unwind/unwind.h"
#include "collect/kernel/procfs.h"
#include "util/alloc.h"

#define MAX_USER_FRAMES 512
#define MAX_LOCATIONS 250000
#define MAX_NODES 4000000

int stack_store_open(struct stack_store *store, bool follow_children, struct error *err)
{
	store->locations = KEY_TABLE(struct location, MAX_LOCATIONS);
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

static enum unwind_end unwind_record(const struct process_space *process,
				     const struct stack_record *record,
				     struct code_location *frames, size_t *count)
{
	uint64_t page_addresses[STACK_PAGES];
	struct snapshot snapshot = {
		.page_count = MIN(record->page_count, STACK_PAGES),
		.page_addresses = page_addresses,
		.pages = (const uint8_t *)(record + 1),
		.cut = record->cut,
		.chain_length = MAX(record->chain_bytes, 0) / sizeof(__u64),
		.chain = (const uint64_t *)record->chain,
	};

	for (size_t i = 0; i < snapshot.page_count; i++)
		page_addresses[i] = record->base + (uint64_t)record->pages[i] * STACK_PAGE_BYTES;
	set_registers(&snapshot, record);
	return unwind(&process->code, &snapshot, frames, MAX_USER_FRAMES, count);
}

static struct jit *jit_of(struct stack_store *store, struct process_space *process, uint64_t now_ns)
{
	if (!process->jit)
		*vec_push(&store->jits) = process->jit =
			jit_create(process->pid, procfs_own_pid(process->pid),
				   procfs_program(process->pid), process->root_fd);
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

uint32_t stack_store_add(struct stack_store *store, const struct stack_record *record)
{
	struct code_location frames[MAX_USER_FRAMES];
	struct stack_node root = { NO_INDEX, UNWIND_WHOLE };
	size_t count = 0;

	spaces_advance(&store->spaces, record->time_ns);

	struct process_space *process = NULL;

	if (record->has_user_stack) {
		process = spaces_process(&store->spaces, PID_OF(record->subject.process_id));
		process->in_target |= record->subject.in_target;
		root.location = unwind_record(process, record, frames, &count);
	}

	uint32_t node = key_table_add(&store->nodes, &root);

	while (count--) {
		struct module *module = frames[count].module;
		struct jit *jit = module ? NULL : jit_of(store, process, record->time_ns);

		node = add_callee(store, node,
				  (struct location){ module, jit, frames[count].address });
	}
	for (size_t i = MAX(record->kernel_bytes, 0) / sizeof(__u64); i--;)
		node = add_callee(store, node,
				  (struct location){ .address = record->kernel[i] - (i > 0) });
	return node;
}

uint32_t stack_store_add_call(struct stack_store *store, pid_t pid, uint64_t return_address)
{
	struct process_space *process = spaces_process(&store->spaces, pid);
	struct stack_node root = { NO_INDEX, UNWIND_CUT };
	struct code_location call;

	address_space_locate(&process->code, return_address - 1, &call);
	return add_callee(store, key_table_add(&store->nodes, &root),
			  (struct location){ call.module,
					     call.module ? NULL : jit_of(store, process, 0),
					     call.address });
}

void stack_store_close(struct stack_store *store)
{
	vec_for_each(jit, &store->jits)
		jit_free(*jit);
	vec_free(&store->jits);
	key_table_free(&store->locations);
	key_table_free(&store->nodes);
	spaces_close(&store->spaces);
}
