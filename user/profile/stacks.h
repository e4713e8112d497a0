/* Questions about stacks. Their indexes are in range: loading refuses any that are not. */
#pragma once

#include "profile/profile.h"

/* Depth 0 is the innermost frame. NULL past the outermost. */
static inline const struct frame *stack_frame(const struct profile *profile,
					      const struct stack *stack, size_t depth)
{
	return depth < stack->frames.len ? &profile->frames.items[stack->frames.items[depth]]
					 : NULL;
}

bool module_is_kernel(const char *module);
/* False in the kernel, the vDSO, the C and C++ libraries, and Go's and Rust's own packages. */
bool frame_is_own(const struct frame *frame);
/* The innermost frame outside the kernel, or NULL. */
const struct frame *stack_user_frame(const struct profile *profile, const struct stack *stack);
/* The innermost frame of the program's own code; without one, stack_user_frame(). */
const struct frame *stack_own_frame(const struct profile *profile, const struct stack *stack);

/*
 * Fills `top` with the user functions that have the most time, with the kernel's beneath them,
 * and returns how many. A profile with no user function gives the kernel's.
 */
size_t cpu_top_functions(const struct profile *profile, const struct cpu_function **top,
			 size_t max);

static inline const char *text_or_empty(const char *text)
{
	return text ? text : "";
}

/* What follows the last slash. */
const char *path_tail(const char *path);
