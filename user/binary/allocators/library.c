#include "binary/allocators/library.h"

#include "binary/allocators/calls.h"
#include "binary/allocators/names.h"
#include "util/alloc.h"

#define FUNCTION_LIMIT_BYTES (256u << 10)

void library_functions_read(const struct module *module, function_vec *functions)
{
	if (module->file && instruction_set_of(module->file))
		functions_read_some(module->file, is_library_symbol, NULL, functions);
}

bool library_call_at(struct module *module, uint64_t return_address, struct known_call *call)
{
	if (!call_locate(module->file, return_address, call) ||
	    !wrapper_rule(module, return_address, &call->rule))
		return false;
	call->rule.in_library = true;
	return true;
}

/* What merely looks like a call gives a key that no return address has. */
void library_calls_of(struct module *module, const struct function *function, known_call_vec *calls)
{
	if (function->is_resolver || function->size > FUNCTION_LIMIT_BYTES)
		return;

	const struct instruction_set *set = instruction_set_of(module->file);
	AUTO_FREE uint8_t *bytes = xcalloc(function->size + 1, 1);
	struct known_call call;

	if (!elf_file_read(module->file, function->address, function->size, PF_X, bytes))
		return;
	for (size_t at = 0; at < function->size; at += set->alignment) {
		struct code code = { bytes + at, function->size - at, function->address + at };
		size_t size = set->call_size(code);

		if (size && size <= code.size &&
		    library_call_at(module, code.address + size, &call))
			*vec_push(calls) = call;
	}
}
