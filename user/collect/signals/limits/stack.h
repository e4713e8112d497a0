/* The deepest stacks that snapshots have shown, and the room that each has. */
#pragma once

#include "bpf/stack/types.h"
#include "collect/signals/limits/usage.h"
#include "collect/target/thread_table.h"

#define DEEP_STACKS 8

struct deep_stack {
	uint64_t process_id, top, bytes;
	uint32_t tid;
	char name[NAME_SIZE + 1];
	bool is_first;	    /* the process's own stack, which RLIMIT_STACK bounds */
	bool looked_up;	    /* in the process's mappings, unless it is the first */
	double limit_bytes; /* 0 if unknown */
};

/* All zeroes is an empty one. Leaders are apart, so that no pool of threads crowds them out. */
struct deep_stacks {
	struct deep_stack rows[2 * DEEP_STACKS]; /* leaders', then others' */
};

void deep_stacks_add(struct deep_stacks *stacks, const struct stack_record *record);
/* While the processes live. It can take milliseconds. */
void deep_stacks_find_limits(struct deep_stacks *stacks);
/* Offers each to `usage`. Returns the reason to give if none was taken. */
const char *deep_stacks_offer(const struct deep_stacks *stacks, const struct thread_table *threads,
			      struct usage *usage);
