#include "runtimes/v8/code.h"

#include <string.h>

#include "runtimes/v8/checks.h"
#include "runtimes/v8/objects.h"
#include "runtimes/v8/positions.h"

#define SEARCH_STEP_BYTES 4096U
#define LARGEST_CODE_BYTES (1U << 20)
#define MOST_INLININGS 256

/* Where V8 does not say. The index of the function comes just before that of the inlinings. */
#define DESCRIPTION_WORD 2
#define DESCRIPTION_WORD_BESIDE_WRAPPER 1
#define USUAL_INLININGS_INDEX 7
#define USUAL_LITERALS_INDEX 2
#define STREAM_HEADER_BYTES 64
#define STREAM_RELOCATIONS_WORD 2

struct inlining {
	uint64_t position;
	int32_t literal, padding; /* the first is -1 for the function itself */
};

static void free_compiled(void *compiled)
{
	free(((struct compiled *)compiled)->names);
}

struct cache compiled_cache(void)
{
	return CACHE(uint64_t, struct compiled, free_compiled);
}

static bool begins_code(struct vm *vm, uint64_t address, uint64_t word)
{
	struct v8 *v8 = vm->state;
	uint32_t type = v8->at.stream_type == NO_MEMBER ? v8->at.code_type : v8->at.stream_type;

	if (!v8->code_map && v8_is_object(word) && v8_type(vm, address + V8_HEAP_TAG) == type)
		v8->code_map = word;
	return word && word == v8->code_map;
}

/* Instructions follow the header of their object, which begins with its map. 0 if there is none. */
static uint64_t object_before(struct vm *vm, uint64_t address)
{
	uint64_t words[SEARCH_STEP_BYTES / sizeof(uint64_t)];

	for (uint64_t end = address & -sizeof(uint64_t), start; address - end < LARGEST_CODE_BYTES;
	     end = start) {
		start = (end - 1) & -(uint64_t)SEARCH_STEP_BYTES;
		if (!memory_get(&vm->memory, start, words, end - start))
			break;
		for (size_t i = (end - start) / sizeof(uint64_t); i--;)
			if (begins_code(vm, start + i * sizeof(uint64_t), words[i]))
				return start + i * sizeof(uint64_t) + V8_HEAP_TAG;
	}
	return 0;
}

/* Since V8 11 the instructions and their Code are two objects. */
static uint64_t code_of(struct vm *vm, uint64_t object)
{
	return v8_layout(vm)->stream_type == NO_MEMBER ? object
						       : v8_field(vm, object, sizeof(uint64_t));
}

/* Data for deoptimizing, or baseline code's bytecode. The table of positions follows it. */
static uint64_t description_offset(const struct vm *vm)
{
	return (v8_layout(vm)->code_wrapper == NO_MEMBER ? DESCRIPTION_WORD
							 : DESCRIPTION_WORD_BESIDE_WRAPPER) *
	       sizeof(uint64_t);
}

static uint64_t first_instruction(struct vm *vm, uint64_t object)
{
	const struct v8_layout *at = v8_layout(vm);

	if (at->stream_type == NO_MEMBER)
		return object - V8_HEAP_TAG + at->code_start;
	if (at->code_start == NO_MEMBER)
		return (object - V8_HEAP_TAG + STREAM_HEADER_BYTES - 1) &
		       -(uint64_t)STREAM_HEADER_BYTES;
	return v8_field(vm, code_of(vm, object), at->code_start);
}

static uint64_t unwrapped(struct vm *vm, uint64_t shared)
{
	uint32_t type = v8_layout(vm)->shared_type;

	if (v8_type(vm, shared) != type)
		shared = v8_field(vm, shared, sizeof(uint64_t));
	return v8_type(vm, shared) == type ? shared : 0;
}

/* Fills at most MAX_INLINE_DEPTH, innermost first, and at least one. */
static size_t name_position(struct vm *vm, const struct compiled *compiled,
			    uint64_t inlinings_index, struct position position,
			    struct vm_name *names)
{
	uint32_t index = v8_layout(vm)->literals_index;
	uint64_t literals = v8_element(vm, compiled->description,
				       index == NO_MEMBER ? USUAL_LITERALS_INDEX : index);
	size_t size, count = 0;
	AUTO_FREE uint8_t *inlinings =
		v8_bytes(vm, v8_element(vm, compiled->description, inlinings_index), &size);
	struct inlining call;

	for (int i = 0; position.inlining >= 0; i++) {
		if (!inlinings || i == MOST_INLININGS ||
		    (size_t)position.inlining >= size / sizeof(call)) {
			count = 0;
			position.offset = NO_POSITION;
			break;
		}
		memcpy(&call, inlinings + position.inlining * sizeof(call), sizeof(call));
		names[count] = function_name(
			vm,
			call.literal < 0 ? compiled->shared
					 : unwrapped(vm, v8_element(vm, literals, call.literal)),
			position.offset);
		names[count].inlined = true;
		count += names[count].function && count < MAX_INLINE_DEPTH - 1;
		position = position_decode(call.position);
	}
	names[count] = function_name(vm, compiled->shared, position.offset);
	return count + 1;
}

/* Only the calls that the checks on both sides of it are in. 0 if there are no such checks. */
static size_t name_by_checks(struct vm *vm, const struct compiled *compiled,
			     uint64_t inlinings_index, int64_t offset, struct vm_name *names)
{
	const struct checked_code code = {
		first_instruction(vm, compiled->object),
		v8_field(vm, compiled->object, STREAM_RELOCATIONS_WORD * sizeof(uint64_t)),
		v8_number(v8_element(vm, compiled->description, inlinings_index + 1)),
		v8_number(v8_element(vm, compiled->description, inlinings_index + 2)),
		v8_number(v8_element(vm, compiled->description, inlinings_index + 3)),
	};
	struct vm_name after[MAX_INLINE_DEPTH];
	struct position around[2];

	if (!checks_around(vm, &code, offset, around))
		return 0;

	size_t count = name_position(vm, compiled, inlinings_index, around[0], names);
	size_t first = count - 1,
	       other = name_position(vm, compiled, inlinings_index, around[1], after) - 1;

	while (first && other && names[first].line == after[other].line &&
	       names[first - 1].function == after[other - 1].function)
		first--, other--;
	memmove(names, names + first, (count - first) * sizeof(*names));
	return count - first;
}

static void name_optimized(struct vm *vm, struct compiled *compiled, uint64_t inlinings_index,
			   uint64_t table, int64_t offset)
{
	struct position position = position_in_table(vm, table, offset);
	struct vm_name names[MAX_INLINE_DEPTH];
	size_t count = position.offset == NO_POSITION && v8_layout(vm)->stream_type != NO_MEMBER
			       ? name_by_checks(vm, compiled, inlinings_index, offset, names)
			       : 0;

	count = count ?: name_position(vm, compiled, inlinings_index, position, names);
	compiled->name_count = count;
	compiled->names = memcpy(xcalloc(count, sizeof(*names)), names, count * sizeof(*names));
}

static struct compiled read_compiled(struct vm *vm, uint64_t object, uint64_t address)
{
	const struct v8_layout *at = v8_layout(vm);
	uint64_t code = code_of(vm, object);
	uint64_t table = v8_field(vm, code, description_offset(vm) + sizeof(uint64_t));
	uint64_t index =
		at->inlinings_index == NO_MEMBER ? USUAL_INLININGS_INDEX : at->inlinings_index;
	int64_t offset = (int64_t)(address - first_instruction(vm, object));
	struct compiled compiled = { object, v8_field(vm, code, description_offset(vm)),
				     .position = NO_POSITION };

	if (v8_type(vm, compiled.description) == at->bytecode_type) {
		compiled.bytecode = compiled.description;
		compiled.position = position_in_bytecode(
			vm, compiled.bytecode,
			bytecode_of_baseline(vm, compiled.bytecode, table, offset));
		return compiled;
	}
	compiled.shared = unwrapped(vm, v8_element(vm, compiled.description, index - 1));
	if (compiled.shared)
		name_optimized(vm, &compiled, index, table, offset);
	return compiled;
}

const struct compiled *compiled_at(struct vm *vm, uint64_t address)
{
	struct v8 *v8 = vm->state;
	const struct compiled *known = cache_find(&v8->places, &address);

	if (known &&
	    known->description == v8_field(vm, code_of(vm, known->object), description_offset(vm)))
		return known;

	uint64_t object = object_before(vm, address);

	if (!object)
		return NULL;

	struct compiled compiled = read_compiled(vm, object, address);

	return cache_add(&v8->places, &address, &compiled,
			 compiled.name_count * sizeof(*compiled.names));
}
