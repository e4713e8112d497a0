/* Unwinds snapshots, and keeps each distinct stack once, as a path in a tree of addresses. */
#pragma once

#include "bpf/stack/types.h"
#include "bpf/task/types.h"
#include "collect/stacks/spaces.h"
#include "util/key_table.h"

/* With neither a module nor a JIT, an address of the kernel. */
struct location {
	struct module *module;
	struct jit *jit;
	uint64_t address;
};

/* A root has no parent, and in place of a location how the unwinding ended. */
struct stack_node {
	uint32_t parent, location;
};

struct stack_store {
	struct spaces spaces;
	struct key_table locations, nodes;
	VEC(struct jit *) jits;
};

int stack_store_open(struct stack_store *store, bool follow_children, struct error *err);
/* Returns the stack's innermost node, or NO_INDEX if the store is full. */
uint32_t stack_store_add(struct stack_store *store, const struct stack_record *record);
/* A stack of that one call. */
uint32_t stack_store_add_call(struct stack_store *store, pid_t pid, uint64_t return_address);
void stack_store_close(struct stack_store *store);
