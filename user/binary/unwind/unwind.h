/* Turns a copy of a thread's registers and stack into its calls. */
#pragma once

#include "binary/address_space.h"
#include "binary/unwind/machine.h"

enum unwind_end {
	UNWIND_WHOLE, /* it reached the thread's entry */
	UNWIND_CUT,   /* the copy, or `capacity`, ran out */
	UNWIND_LOST,  /* no rule led further */
};

/* For code that only its runtime knows how to unwind. */
struct unwind_guide {
	/* Asked first, unless it is NULL. STEP_UNKNOWN leaves the frame to the usual rules. */
	enum step_outcome (*step)(void *context, const struct frame_state *frame,
				  struct frame_state *caller);
	void *context;
	struct frame_state *states; /* is filled like `frames` */
};

/*
 * Writes the frames, innermost first, and at least one. A caller's address lies inside its call
 * instruction, one byte before the return address, so that it can be looked up as it is. `guide`
 * may be NULL.
 */
enum unwind_end unwind(const struct address_space *space, const struct snapshot *snapshot,
		       const struct unwind_guide *guide, struct code_location *frames,
		       size_t capacity, size_t *count);
