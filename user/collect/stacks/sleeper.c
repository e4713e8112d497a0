#include "collect/stacks/sleeper.h"

#include <sys/uio.h>

#include "util/alloc.h"

#define PAGES_WITHOUT_TOP 4

#if defined(__x86_64__)
#define MACHINE EM_X86_64
#define FIRST_ARGUMENT 5 /* by its DWARF number */
#else
#define MACHINE EM_AARCH64
#define FIRST_ARGUMENT 0
#endif

static void walk_vm(struct stack_store *store, struct stack_record *record, struct vm_wait *wait)
{
	const struct machine *machine = machine_find(MACHINE);
	struct vm *vm = spaces_vm(
		&store->spaces, spaces_process(&store->spaces, PID_OF(record->subject.process_id)));

	if (!vm || !vm->config.walker)
		return;
	record->has_vm_stack = true;

	struct vm_stack *stack = (struct vm_stack *)vm_stack_of(record);

	*stack = (struct vm_stack){ .cursor = {
					    .thread_pointer = record->thread_pointer,
					    .sp = record->registers[machine->sp],
					    .fp = record->registers[machine->fp],
					    .futex = record->subject.in_futex
							     ? record->registers[FIRST_ARGUMENT]
							     : 0,
				    } };
	vm_walk(vm, stack);
	*wait = vm_wait_of(vm, stack);
}

struct stack_record *sleeper_complete(struct stack_store *store, const struct stack_record *record,
				      struct vm_wait *wait)
{
	size_t used = record->top ? (record->top - record->base) / STACK_PAGE_BYTES + 1
				  : PAGES_WITHOUT_TOP;
	size_t pages = used < STACK_PAGES ? used : STACK_PAGES;
	struct stack_record *copy =
		xcalloc(1, sizeof(*copy) + pages * STACK_PAGE_BYTES + sizeof(struct vm_stack));
	struct iovec to = { copy + 1, pages * STACK_PAGE_BYTES };
	struct iovec from = { (void *)record->base, to.iov_len };
	ssize_t bytes = process_vm_readv((pid_t)record->subject.tid, &to, 1, &from, 1, 0);

	*copy = *record;
	copy->page_count = bytes > 0 ? bytes / STACK_PAGE_BYTES : 0;
	copy->cut = !record->top || copy->page_count < used;
	for (size_t i = 0; i < pages; i++)
		copy->pages[i] = i;
	if (copy->has_user_stack)
		walk_vm(store, copy, wait);
	return copy;
}
