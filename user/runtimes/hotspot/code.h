/* HotSpot's code cache: which blob an address is in, and which methods it was compiled from. */
#pragma once

#include "runtimes/hotspot/state.h"

struct code_place {
	uint64_t blob;
	uint32_t compile_id;
	bool is_method;
	uint64_t frame_bytes;
	uint64_t entry, frame_complete; /* addresses; the second is 0 if it never is */
	size_t name_count;
	struct vm_name *names; /* innermost first */
};

struct cache place_cache(void);
/* False until the JVM has made its code cache and its interpreter. */
bool code_cache_find(struct vm *vm);
bool code_is_interpreter(const struct vm *vm, uint64_t pc);
/* NULL outside every blob. It is valid until the next call. */
const struct code_place *code_place_at(struct vm *vm, uint64_t pc);
