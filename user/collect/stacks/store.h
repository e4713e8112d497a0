/* Unwinds snapshots, and keeps each distinct stack once, as a path in a tree of addresses. */
#pragma once

#include "bpf/stack/types.h"
#include "bpf/task/types.h"
#include "collect/stacks/spaces.h"
#include "collect/stacks/timed_log.h"
#include "util/key_table.h"

/* With neither a module nor a JIT, an address of the kernel, unless it is named. */
struct location {
	struct module *module;
	struct jit *jit;
	uint64_t address;
	uint64_t is_named; /* the address is an index into `named` */
};

/* A frame in a runtime's language. It is named at once, since such code is freed and moved. */
struct named_location {
	const char *function, *file;
	const struct vm_image *image;
	int32_t line, inlined;
};

/* A root has no parent, and in place of a location how the unwinding ended. */
struct stack_node {
	uint32_t parent, location;
};

struct stack_store {
	struct spaces spaces;
	struct key_table locations, named, nodes;
	VEC(struct jit *) jits;
	struct unwinding *unwinding; /* room for one stack */
	stall_time_list stalls;	     /* whose stacks every timed log keeps apart */
};

/* NULL if the record has none. */
static inline const struct vm_stack *vm_stack_of(const struct stack_record *record)
{
	const char *pages = (const char *)(record + 1);

	return record->has_vm_stack
		       ? (const void *)(pages + (size_t)record->page_count * STACK_PAGE_BYTES)
		       : NULL;
}

/* NULL for native code. */
static inline const struct named_location *stack_store_named(const struct stack_store *store,
							     const struct location *location)
{
	return location->is_named ? key_table_at(&store->named, location->address) : NULL;
}

int stack_store_open(struct stack_store *store, bool follow_children, struct error *err);
/* Returns the stack's innermost node, or NO_INDEX if the store is full. */
uint32_t stack_store_add(struct stack_store *store, const struct stack_record *record);
/* A stack of these calls, which are innermost first. */
uint32_t stack_store_add_calls(struct stack_store *store, pid_t pid,
			       const uint64_t *return_addresses, size_t count, enum unwind_end end);
void stack_store_close(struct stack_store *store);
