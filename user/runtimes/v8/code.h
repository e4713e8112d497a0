/* The code that V8 has compiled: whose it is, and which functions were inlined at an address. */
#pragma once

#include "runtimes/v8/state.h"

struct compiled {
	uint64_t object, description; /* the second tells it from a later one in its place */
	uint64_t shared;	      /* of optimized code; else 0 */
	uint64_t bytecode;	      /* of baseline code; else 0 */
	int64_t position;	      /* in the script, for baseline code */
	size_t name_count;	      /* for optimized code */
	struct vm_name *names;	      /* innermost first */
};

struct cache compiled_cache(void);
/* `address` is inside an instruction. NULL outside all such code; valid until the next call. */
const struct compiled *compiled_at(struct vm *vm, uint64_t address);
