/* Tells from the innermost of a language's frames what a wait is, by the runtime's own rules. */
#pragma once

#include "runtimes/runtime.h"

/* All zeroes but for the runtime is a new one. */
struct construct_search {
	const struct runtime *runtime;
	enum construct construct;
	size_t seen;
	bool left_runtime, done;
};

/* Give it the language's frames from the inside out, until it is done. */
void construct_search_take(struct construct_search *search, const char *function, const char *file);
/* A native frame of some other library: whatever that waits for is not the language's. */
void construct_search_leave_runtime(struct construct_search *search);
/* By a named stack, whose native frames can tell too. */
enum construct stack_construct(const struct profile *profile, const struct stack *stack);
