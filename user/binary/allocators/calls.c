#include "binary/allocators/calls.h"

#include <string.h>

#include "binary/allocators/names.h"
#include "binary/unwind/rules.h"
#include "util/alloc.h"

#define CALL_LIMIT 8192
#define HELPER_LIMIT 512
#define HELPER_LIMIT_BYTES (64u << 10)
#define WRAPPER_LIMIT_BYTES (16u << 10)
#define WRAPPERS_LIMIT_BYTES (256u << 10)

bool call_locate(const struct elf_file *file, uint64_t return_address, struct known_call *call)
{
	const size_t size = sizeof(call->key.code_before);

	call->key.page_offset = return_address & CALL_KEY_PAGE_MASK;
	return elf_file_offset(file, return_address - size, size, PF_X, &call->offset) &&
	       elf_file_read(file, return_address - size, size, PF_X, &call->key.code_before);
}

static void add_call(const struct elf_file *file, uint64_t return_address, struct call_rule rule,
		     struct heap_plan *plan)
{
	struct known_call call = { .rule = rule };

	if (plan->calls.len < CALL_LIMIT && call_locate(file, return_address, &call))
		*vec_push(&plan->calls) = call;
}

static bool is_entry(const struct allocator_code *code, uint64_t address,
		     const struct import *import)
{
	enum heap_call call;

	if (import)
		return heap_call_of(import->name, &call) && call != HEAP_MMAP;
	return vec_find(entry, &code->entries,
			entry->address == address && entry->call != HEAP_MMAP);
}

/*
 * Helpers are too large to disassemble at every start, so their bytes are searched. What merely
 * looks like a call gives a key that no return address has.
 */
static void search_helper(struct allocator_code *code, uint64_t address, struct heap_plan *plan)
{
	const struct elf_file *file = code->bodies.file;
	const struct instruction_set *set = instruction_set_of(file);
	AUTO_FREE uint8_t *bytes = NULL;
	uint64_t start, size;

	if (!bodies_bounds(&code->bodies, address, &start, &size) || size > HELPER_LIMIT_BYTES)
		return;
	bytes = xcalloc(size + 1, 1);
	if (!elf_file_read(file, start, size, PF_X, bytes))
		return;
	for (size_t at = 0; at < size; at += set->alignment) {
		struct found_call call;

		if (!set->read_call((struct code){ bytes + at, size - at, start + at }, &call))
			continue;

		uint64_t slot = call.by_slot ? call.target : import_stub_slot(file, call.target);

		if (is_entry(code, call.target, import_at(&code->imports, slot)))
			add_call(file, call.return_address, (struct call_rule){ .internal = true },
				 plan);
	}
}

typedef VEC(uint64_t) address_vec;

static void note_helper(struct allocator_code *code, const struct runtime_hooks *runtimes,
			const struct instruction *call, address_vec *helpers)
{
	const struct import *import = allocator_import(code, call);
	uint64_t address = import ? import->address : call->callee;
	const struct function *named = function_at(code->bodies.functions, address);

	/* The program calls a wrapper too. */
	if (!address || helpers->len == HELPER_LIMIT || bodies_find(&code->bodies, address) ||
	    (named && is_wrapper_symbol(named->name, runtimes)))
		return;
	if (!vec_find(helper, helpers, *helper == address))
		*vec_push(helpers) = address;
}

void calls_add_internal(struct allocator_code *code, const struct runtime_hooks *runtimes,
			struct heap_plan *plan)
{
	AUTO_VEC address_vec helpers = { 0 };

	for (size_t i = 0; i < code->bodies.count; i++) {
		vec_for_each(call, &code->bodies.items[i].instructions) {
			if (!call->is_call || plan->calls.len == CALL_LIMIT)
				continue;
			add_call(code->bodies.file, call->address + call->size,
				 (struct call_rule){ .internal = true }, plan);
			note_helper(code, runtimes, call, &helpers);
		}
	}
	vec_for_each(helper, &helpers)
		search_helper(code, *helper, plan);
}

/* From the frame's end. False if the value is anywhere else, or too far away. */
static bool slot_offset(const struct frame_rule *frame, const struct value_rule *saved, __s16 *slot)
{
	int64_t offset = (int64_t)saved->offset;

	if (saved->ops || !saved->in_memory || offset < INT16_MIN || offset > INT16_MAX)
		return false;
	if (saved->base == frame->cfa.base)
		offset -= (int64_t)frame->cfa.offset;
	else if (saved->base != BASE_CFA)
		return false;
	*slot = (int16_t)offset;
	return offset >= INT16_MIN;
}

bool wrapper_rule(struct module *module, uint64_t return_address, struct call_rule *rule)
{
	const struct machine *machine = machine_find(module->file->header.e_machine);
	const struct code_location location = { module, return_address - 1 };
	struct frame_rule frame;

	unwind_rule_find(machine, &location, false, &frame);
	if ((frame.kind != RULE_CALL && frame.kind != RULE_DERIVED) || frame.cfa.ops ||
	    frame.cfa.in_memory || frame.cfa.offset > INT32_MAX ||
	    (frame.cfa.base != machine->sp && frame.cfa.base != machine->fp))
		return false;
	*rule = (struct call_rule){ .from_bp = frame.cfa.base == machine->fp,
				    .frame_bytes = frame.cfa.offset };
	for (size_t i = 0; i < frame.count; i++) {
		const struct value_rule *saved = &frame.saved[i];
		bool is_unchanged = !saved->ops && !saved->in_memory &&
				    saved->base == saved->target && !saved->offset;

		if (saved->target == machine->fp && !is_unchanged &&
		    !slot_offset(&frame, saved, &rule->saved_bp_offset))
			return false;
		if (saved->target == machine->return_address &&
		    !slot_offset(&frame, saved, &rule->return_address_offset))
			return false;
	}
	return rule->return_address_offset;
}

void calls_add_wrappers(struct module *module, const function_vec *functions,
			struct heap_plan *plan)
{
	uint64_t previous = 0, decoded_bytes = 0;

	vec_for_each(function, functions) {
		AUTO_VEC instruction_vec instructions = { 0 };
		struct call_rule rule;

		if (function->address == previous || function->is_resolver || !function->size ||
		    function->size > WRAPPER_LIMIT_BYTES ||
		    !is_wrapper_symbol(function->name, module->runtimes))
			continue;
		previous = function->address;
		decoded_bytes += function->size;
		if (decoded_bytes > WRAPPERS_LIMIT_BYTES)
			return;
		instructions_decode(module->file, function->address, function->size, &instructions);
		vec_for_each(call, &instructions)
			if (call->is_call &&
			    wrapper_rule(module, call->address + call->size, &rule))
				add_call(module->file, call->address + call->size, rule, plan);
	}
}

COMPARISON(by_key_internal_first, struct known_call,
	   memcmp(&a->key, &b->key, sizeof(a->key))
		   ?: DESCENDING(a->rule.internal, b->rule.internal))

void calls_drop_repeats(struct heap_plan *plan)
{
	size_t kept = 0;

	vec_sort(&plan->calls, by_key_internal_first);
	vec_for_each(call, &plan->calls)
		if (!kept ||
		    memcmp(&call->key, &plan->calls.items[kept - 1].key, sizeof(call->key)) != 0)
			plan->calls.items[kept++] = *call;
	plan->calls.len = kept;
}
