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

/* The part from `depth` outwards. It shares the stack's frames, and is not freed. */
static inline struct stack stack_from(const struct stack *stack, size_t depth)
{
	struct stack outer = *stack;

	if (depth) {
		outer.frames.items += depth;
		outer.frames.len -= depth;
	}
	return outer;
}

bool module_is_kernel(const char *module);
/* False in the kernel, the vDSO, the C and C++ libraries, and Go's and Rust's own packages. */
bool frame_is_own(const struct frame *frame);
/* False for an offset, such as "libc.so.6+0x1234". */
bool frame_is_named(const struct frame *frame);
/* The innermost frame outside the kernel, or NULL. */
const struct frame *stack_user_frame(const struct profile *profile, const struct stack *stack);
/*
 * The frame by which a report names the stack: the innermost of the program's own code that has a
 * name. If none is near, it is a library's named frame, and only then an offset. NULL without a
 * user frame.
 */
const struct frame *stack_own_frame(const struct profile *profile, const struct stack *stack);
/* Its depth; the stack's length in place of NULL. */
size_t stack_own_depth(const struct profile *profile, const struct stack *stack);
/* If the stack ends in a library, the named function by which it was entered; or else NULL. */
const struct frame *stack_library_call(const struct profile *profile, const struct stack *stack);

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
