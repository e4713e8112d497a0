/* The call instructions that are not allocation sites. */
#pragma once

#include "binary/allocators/code.h"

void calls_add_internal(struct allocator_code *code, const struct runtime_hooks *runtimes,
			struct heap_plan *plan);
void calls_add_wrappers(struct module *module, const function_vec *functions,
			struct heap_plan *plan);
/* Leaves one rule for each key. An internal one prevails. */
void calls_drop_repeats(struct heap_plan *plan);
