/* Finds the runtime in a file, and reads its frames in a process. */
#pragma once

#include "runtimes/runtime.h"

#define MOST_MIXED_FRAMES 1024

/* NULL if the module has no runtime whose frames can be read. The module owns it. */
const struct vm_image *module_vm_image(struct module *module);

struct vm *vm_create(const struct vm_image *image, uint64_t bias, const struct address_space *code,
		     struct vm_memory memory, struct texts *texts) __attribute__((returns_nonnull));
/* Attaches, if that is still to be done. Returns whether it is ready, with a fresh budget. */
bool vm_prepare(struct vm *vm);
void vm_free(struct vm *vm);

/* Lets the runtime learn from a thread, if it still has to. */
void vm_learn(struct vm *vm, const struct vm_cursor *thread);
/* Does for a sleeping thread what the kernel side does for the current one. */
void vm_walk(struct vm *vm, struct vm_stack *stack);
/* After that walk. */
struct vm_wait vm_wait_of(struct vm *vm, struct vm_stack *stack);

/* A native frame, by its index, unless it has a function. */
struct mixed_frame {
	struct vm_name name;
	uint32_t native;
};

struct mixed_stack {
	struct mixed_frame frames[MOST_MIXED_FRAMES]; /* innermost first */
	size_t count;
	bool cut;
};

/* `natives` are innermost first, and `whole` if they reach the thread's entry. */
void vm_mix(struct vm *vm, const struct vm_stack *walked, const struct frame_state *natives,
	    size_t count, bool whole, struct mixed_stack *mixed);
