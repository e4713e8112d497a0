/* Questions about stacks. Their indexes are in range: loading refuses any that are not. */
#pragma once

#include "profile/profile.h"

/* Of the CPU samples behind profile.timed_stacks. Past so many, the older ones are thinned. */
#define TIMED_LOG_ROWS 16384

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
/* Whether a runtime's native code runs it: Python, Java, JavaScript, PHP or Ruby. */
bool frame_is_hosted(const struct frame *frame);
/* False in the kernel, the vDSO, a language's standard library, and installed packages. */
bool frame_is_own(const struct frame *frame);
/* An interpreter's or a virtual machine's native code, or Go's package runtime. */
bool frame_is_runtimes_own(const struct frame *frame);
/* Like frame_is_own(), for one outside `own`, which may be NULL. A host's native frames are no
 * callers. */
bool frame_is_own_caller(const struct frame *frame, const struct frame *own);
/* 0 for frames of one function. Two scripts can each have one of the same name. */
int frame_compare_functions(const struct frame *a, const struct frame *b);
int frame_compare_lines(const struct frame *a, const struct frame *b);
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
/*
 * Of the function that runs, or calls the kernel: the innermost user frame, or the hosted one for
 * which its runtime is working. 0 without a user frame.
 */
size_t stack_running_depth(const struct profile *profile, const struct stack *stack);
/* Whether any of its functions matches one of these glob patterns, which end with NULL. */
bool stack_passes_through(const struct profile *profile, const struct stack *stack,
			  const char *const *patterns);
/* Whether Node's or asyncio's event loop runs it. */
bool stack_is_on_loop(const struct profile *profile, const struct stack *stack);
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
