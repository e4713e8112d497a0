#include "binary/allocators/code.h"

#include <string.h>

#include "binary/allocators/names.h"
#include "binary/elf/function_starts.h"

#define ENTRY_LIMIT 160
#define RESOLVER_LIMIT_BYTES 4096

static void add_entry(struct allocator_code *code, uint64_t address, enum heap_call call)
{
	if (vec_find(entry, &code->entries, entry->address == address))
		return;
	if (code->entries.len < ENTRY_LIMIT)
		*vec_push(&code->entries) = (struct heap_entry){ address, call };
	else
		code->obstacle = "it has too many allocation functions";
}

/* The function whose address the instruction loads, else 0. */
static uint64_t loaded_function(const struct allocator_code *code, const struct instruction *load)
{
	const struct import *import = import_at(&code->imports, load->reference);
	uint64_t address = load->takes_address ? load->reference : load->constant, start, size;

	if (load->flow != FLOW_ON || load->is_call)
		return 0;
	if (import)
		return import->address;
	if (load->constant && code->bodies.file->header.e_type != ET_EXEC)
		return 0;
	if (!function_bounds(code->bodies.file, address, &start, &size) || start != address)
		return 0;
	return address;
}

static void add_implementations(struct allocator_code *code, const struct function *resolver,
				enum heap_call call)
{
	AUTO_VEC instruction_vec instructions = { 0 };
	bool found = false;

	if (resolver->size <= RESOLVER_LIMIT_BYTES &&
	    code->bodies.decoded_bytes < ENTRY_LIMIT * (size_t)RESOLVER_LIMIT_BYTES &&
	    instructions_decode(code->bodies.file, resolver->address, resolver->size,
				&instructions)) {
		vec_for_each(instruction, &instructions) {
			uint64_t address = loaded_function(code, instruction);

			if (address && address != resolver->address) {
				add_entry(code, address, call);
				found = true;
			}
		}
	}
	code->bodies.decoded_bytes += RESOLVER_LIMIT_BYTES;
	if (!found)
		code->obstacle =
			"an allocation function is an IFUNC whose implementations cannot be found";
}

const struct import *allocator_import(const struct allocator_code *code,
				      const struct instruction *instruction)
{
	uint64_t target = instruction->target ?: instruction->callee;

	return import_at(&code->imports, target ? import_stub_slot(code->bodies.file, target)
						: instruction->reference);
}

static bool leaves(const struct body *body, const struct instruction *instruction)
{
	return instruction->flow == FLOW_INDIRECT ||
	       (instruction->target && !body_holds(body, instruction->target));
}

/* 0 if it is not known, or lies in another module. */
static uint64_t destination(const struct allocator_code *code, const struct instruction *jump)
{
	const struct import *import = allocator_import(code, jump);

	return import ? import->address : jump->target;
}

static void follow_jumps(struct allocator_code *code)
{
	for (size_t i = 0; i < code->bodies.count; i++) {
		const struct body *body = &code->bodies.items[i];

		vec_for_each(instruction, &body->instructions) {
			uint64_t address =
				leaves(body, instruction) ? destination(code, instruction) : 0;

			if (address)
				bodies_follow(&code->bodies, address);
		}
	}
}

void allocator_code_read(struct allocator_code *code, const struct elf_file *file,
			 const function_vec *functions, bool live)
{
	enum heap_call call;

	*code = (struct allocator_code){ .bodies = { file, functions, .may_sweep = true } };
	imports_read(file, &code->imports);
	vec_for_each(function, functions) {
		if (!heap_call_of(function->name, &call) || (call == HEAP_FREE && !live))
			continue;
		if (function->is_resolver)
			add_implementations(code, function, call);
		else
			add_entry(code, function->address, call);
	}
	vec_for_each(entry, &code->entries)
		if (entry->call != HEAP_MMAP)
			bodies_follow(&code->bodies, entry->address);
	follow_jumps(code);
}

void allocator_code_free(struct allocator_code *code)
{
	bodies_free(&code->bodies);
	vec_free(&code->imports);
	vec_free(&code->entries);
}

static bool is_memset(const struct allocator_code *code, const struct import *import)
{
	return strcmp(import->name, "memset") == 0 ||
	       vec_find(function, code->bodies.functions,
			function->address == import->resolver &&
				function_is_named(function, "memset"));
}

/* glibc's calloc ends in a jump to memset, which returns its first argument. */
bool allocator_returns_at(const struct allocator_code *code, const struct body *body,
			  const struct instruction *instruction)
{
	const uint8_t both = instruction_set_of(code->bodies.file)->result | CHANGES_ARGUMENT_1;
	const struct instruction *write = instruction;
	const struct import *import;

	if (instruction->flow == FLOW_ON || instruction->flow == FLOW_BRANCH ||
	    !leaves(body, instruction))
		return instruction->flow == FLOW_RETURN;
	import = allocator_import(code, instruction);
	if (!import || !is_memset(code, import))
		return false;
	if (both == CHANGES_ARGUMENT_1)
		return true;
	while (write > body->instructions.items) {
		write--;
		if (write->changes & both)
			return write->copies && (write->changes | write->copies) == both &&
			       !bodies_join(&code->bodies, write->address, instruction->address);
	}
	return false;
}

struct exit_search {
	struct allocator_code *code;
	const struct body *queue[BODY_LIMIT];
	size_t count;
	bool seen[BODY_LIMIT], returns;
};

static const char *enqueue(struct exit_search *search, uint64_t address)
{
	const struct body *body = bodies_find(&search->code->bodies, address);

	if (!body || !body_starts_instruction(body, address))
		return "the code of an allocation function cannot be disassembled with certainty";
	if (!search->seen[body - search->code->bodies.items])
		search->queue[search->count++] = body;
	search->seen[body - search->code->bodies.items] = true;
	return NULL;
}

static const char *visit(struct exit_search *search, const struct body *body,
			 const struct instruction *instruction)
{
	const struct import *import;
	enum heap_call call;

	if (allocator_returns_at(search->code, body, instruction)) {
		search->returns = true;
		return NULL;
	}
	if (!leaves(body, instruction))
		return NULL;
	import = allocator_import(search->code, instruction);
	/* A jump through a variable leads to a hook, which is seldom set. */
	if (!import)
		return instruction->target ? enqueue(search, instruction->target) : NULL;
	if (import->address)
		return enqueue(search, import->address);
	if (!heap_call_of(import->name, &call))
		return "an allocation function ends in a jump to code whose return cannot be found";
	search->returns = true; /* by a `ret` that is probed in its own module */
	return NULL;
}

const char *allocator_mark_exits(struct allocator_code *code, uint64_t entry,
				 bool marks[BODY_LIMIT])
{
	struct exit_search search = { .code = code };
	const char *doubt = enqueue(&search, entry);

	for (size_t i = 0; i < search.count; i++) {
		marks[search.queue[i] - code->bodies.items] = true;
		vec_for_each(instruction, &search.queue[i]->instructions)
			doubt = doubt ?: visit(&search, search.queue[i], instruction);
	}
	return doubt || search.returns ? doubt
				       : "the return of an allocation function cannot be found";
}
