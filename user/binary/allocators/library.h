/* The calls inside the standard libraries of C++ and Rust, which are not allocation sites. */
#pragma once

#include "binary/allocators/plan.h"
#include "binary/elf/functions.h"

/* Also those that a template or a generic function has left in the user's own module. */
void library_functions_read(const struct module *module, function_vec *functions);
/* False if its frame cannot be described. */
bool library_call_at(struct module *module, uint64_t return_address, struct known_call *call);
/* Adds all of one function's. */
void library_calls_of(struct module *module, const struct function *function,
		      known_call_vec *calls);
