/* The call instructions that are not allocation sites. */
#pragma once

#include "binary/allocators/code.h"

/* Fills all but its rule. */
bool call_locate(const struct elf_file *file, uint64_t return_address, struct known_call *call);
/* False if the frame takes more to describe than the kernel side can follow. */
bool wrapper_rule(struct module *module, uint64_t return_address, struct call_rule *rule);

void calls_add_internal(struct allocator_code *code, const struct runtime_hooks *runtimes,
			struct heap_plan *plan);
void calls_add_wrappers(struct module *module, const function_vec *functions,
			struct heap_plan *plan);
/* Leaves one rule for each key. An internal one prevails. */
void calls_drop_repeats(struct heap_plan *plan);
