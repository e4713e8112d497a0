/* Turns a copy of a thread's registers and stack into its calls. */
#pragma once

#include "binary/address_space.h"
#include "binary/unwind/machine.h"

enum unwind_end {
	UNWIND_WHOLE, /* it reached the thread's entry */
	UNWIND_CUT,   /* the copy, or `capacity`, ran out */
	UNWIND_LOST,  /* no rule led further */
};

/*
 * Writes the frames, innermost first, and at least one. A caller's address lies inside its call
 * instruction, one byte before the return address, so that it can be looked up as it is.
 */
enum unwind_end unwind(const struct address_space *space, const struct snapshot *snapshot,
		       struct code_location *frames, size_t capacity, size_t *count);
