#include "runtimes/hotspot/code.h"

#include <string.h>

#include "runtimes/hotspot/methods.h"
#include "runtimes/vm/x86.h"
#include "util/bisect.h"

#define FREE_SEGMENT 0xff
#define MOST_HOPS 4096
#define LARGEST_FRAME_BYTES (1U << 20)
#define SCOPE_HEAD_BYTES 16
#define MOST_SCOPES 256

#define JUMP 0xe9
#define JUMP_BYTES 5
#define SHORT_JUMP 0xeb
/* Newer releases put one after each call. */
#define NOP_ESCAPE 0x0f
#define NOP_OPCODE 0x1f
#define LONGEST_NOP_BYTES 8

/* Where a compiled method keeps what says which bytecode its instructions stand for. */
struct debug_info {
	uint64_t code, places, place_count, scopes, metadata;
};

static void free_place(void *place)
{
	free(((struct code_place *)place)->names);
}

struct cache place_cache(void)
{
	return CACHE(uint64_t, struct code_place, free_place);
}

bool code_cache_find(struct vm *vm)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct hotspot_walk_layout *walk = &vm->config.hotspot;
	struct hotspot *hotspot = vm->state;
	struct vm_memory *memory = &vm->memory;
	uint64_t list = memory_word(memory, at->heaps),
		 queue = memory_word(memory, at->interpreter);
	uint64_t count = memory_u32(memory, list + at->list_length);

	for (size_t i = 0; i < count && i < MOST_CODE_HEAPS; i++) {
		uint64_t heap = memory_word(memory, memory_word(memory, list + at->list_data) +
							    i * sizeof(uint64_t));

		hotspot->heaps[i] = (struct code_heap){
			memory_word(memory, heap + at->heap_memory + at->space_start),
			memory_word(memory, heap + at->heap_memory + at->space_end),
			memory_word(memory, heap + at->heap_map + at->space_start),
			memory_u32(memory, heap + at->heap_segment_bits) % 32,
		};
	}
	hotspot->call_stub_return = memory_word(memory, at->call_stub_return);
	walk->code_start = memory_word(memory, at->code_low);
	walk->code_bytes = memory_word(memory, at->code_high) - walk->code_start;
	walk->interpreter_start = memory_word(memory, queue + at->queue_start);
	walk->interpreter_bytes = memory_u32(memory, queue + at->queue_bytes);
	return count && walk->interpreter_start && hotspot->call_stub_return;
}

bool code_is_interpreter(const struct vm *vm, uint64_t pc)
{
	return pc - vm->config.hotspot.interpreter_start < vm->config.hotspot.interpreter_bytes;
}

/* A heap's map has a byte for each segment, which says how far to go back towards its block. */
static uint64_t blob_at(struct vm *vm, uint64_t pc)
{
	const struct hotspot_layout *at = layout_of(vm);
	const struct hotspot *hotspot = vm->state;
	const struct code_heap *heap =
		array_find(each, hotspot->heaps, each->start <= pc && pc < each->end);
	uint64_t segment = heap ? (pc - heap->start) >> heap->segment_bits : 0;
	uint8_t back = FREE_SEGMENT;

	for (int hops = 0; heap && hops < MOST_HOPS; hops++, segment -= back)
		if (!memory_get(&vm->memory, heap->map + segment, &back, 1) || !back ||
		    back == FREE_SEGMENT || back > segment)
			break;
	if (back)
		return 0;

	uint64_t block = heap->start + (segment << heap->segment_bits),
		 blob = block + at->block_bytes;

	return memory_u8(&vm->memory, block + at->block_used) &&
			       pc - blob < memory_u32(&vm->memory, blob + at->blob_size)
		       ? blob
		       : 0;
}

static uint64_t code_of(struct vm *vm, uint64_t blob)
{
	const struct hotspot_layout *at = layout_of(vm);

	return at->blob_code == ABSENT ? blob + memory_u32(&vm->memory, blob + at->blob_code_offset)
				       : memory_word(&vm->memory, blob + at->blob_code);
}

/* 23 moved the scopes out of the code cache, and 25 the metadata. */
static struct debug_info debug_info_of(struct vm *vm, uint64_t blob)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct vm_memory *memory = &vm->memory;
	bool apart = at->compiled_immutable != ABSENT;
	uint64_t base = apart ? memory_word(memory, blob + at->compiled_immutable) : blob;
	struct debug_info info = {
		.code = code_of(vm, blob),
		.places = base + memory_u32(memory, blob + at->compiled_places_offset),
		.scopes = apart ? base + memory_u32(memory, blob + at->compiled_scopes_offset)
				: memory_word(memory, blob + at->compiled_scopes),
	};
	uint64_t end =
		apart ? info.scopes : blob + memory_u32(memory, blob + at->compiled_places_end);

	if (end > info.places && at->place_bytes)
		info.place_count = (end - info.places) / at->place_bytes;
	if (at->blob_mutable != ABSENT)
		info.metadata = memory_word(memory, blob + at->blob_mutable) +
				memory_u32(memory, blob + at->blob_relocation_bytes);
	else if (apart)
		info.metadata = blob + memory_u32(memory, blob + at->blob_data_offset) +
				memory_u16(memory, blob + at->compiled_metadata_offset);
	else
		info.metadata = blob + memory_u32(memory, blob + at->compiled_metadata_offset);
	return info;
}

static int32_t place_member(struct vm *vm, const struct debug_info *info, size_t index,
			    uint64_t member)
{
	return (int32_t)memory_u32(&vm->memory,
				   info->places + index * layout_of(vm)->place_bytes + member);
}

static size_t first_place_from(struct vm *vm, const struct debug_info *info, uint64_t pc)
{
	return bisect(i, info->place_count,
		      place_member(vm, info, i, layout_of(vm)->place_pc) <
			      (int64_t)(pc - info->code));
}

/* A slow path, such as that of unlocking, lies apart: a call, and a jump back. 0 for other code. */
static uint64_t rejoins_at(struct vm *vm, uint64_t pc)
{
	uint8_t code[LONGEST_NOP_BYTES + JUMP_BYTES];
	int32_t distance;

	memory_get(&vm->memory, pc, code, sizeof(code));

	size_t at = code[0] == NOP_ESCAPE && code[1] == NOP_OPCODE ? LONGEST_NOP_BYTES : 0;

	memcpy(&distance, code + at + 1, sizeof(distance));
	if (!x86_follows_call(&vm->memory, pc))
		return 0;
	if (code[at] == SHORT_JUMP && code[at + 1] > INT8_MAX)
		return pc + at + 2 + code[at + 1] - (UINT8_MAX + 1);
	return code[at] == JUMP && distance < 0 ? pc + at + JUMP_BYTES + (uint64_t)distance : 0;
}

/*
 * Only safepoints and the calls that can reach one are described. Any other instruction takes the
 * next of those, as the JVM's own profiler does; a slow path, the last before it. 0 without any.
 */
static uint32_t scope_near(struct vm *vm, const struct debug_info *info, uint64_t pc)
{
	const struct hotspot_layout *at = layout_of(vm);
	size_t next = first_place_from(vm, info, pc);
	bool is_described =
		next < info->place_count &&
		place_member(vm, info, next, at->place_pc) == (int64_t)(pc - info->code);
	uint64_t rejoins = is_described ? 0 : rejoins_at(vm, pc);
	int32_t scope = next < info->place_count && !rejoins
				? place_member(vm, info, next, at->place_scope)
				: 0;

	next = rejoins ? first_place_from(vm, info, rejoins + 1) : next;
	return scope ?: next ? place_member(vm, info, next - 1, at->place_scope) : 0;
}

/* A scope begins with that of its caller, its method, and 1 more than its bytecode's index. */
static size_t read_scopes(struct vm *vm, uint64_t blob, uint64_t pc, struct vm_name *names)
{
	const struct debug_info info = debug_info_of(vm, blob);
	uint64_t root = memory_word(&vm->memory, blob + layout_of(vm)->compiled_method), method = 0;
	uint32_t scope = scope_near(vm, &info, pc);
	size_t count = 0;

	for (int i = 0; scope && i < MOST_SCOPES; i++) {
		uint8_t head[SCOPE_HEAD_BYTES];
		struct number_stream stream = number_stream(vm, head, sizeof(head));

		memory_get(&vm->memory, info.scopes + scope, head, sizeof(head));
		scope = next_number(&stream);
		method = memory_word(&vm->memory,
				     info.metadata + (next_number(&stream) - 1) * sizeof(uint64_t));
		count -= count == MAX_INLINE_DEPTH;
		names[count] = method_name(vm, method, (int64_t)next_number(&stream) - 1);
		names[count].inlined = scope;
		if (!names[count++].function)
			method = scope = 0;
	}
	if (method == root && count)
		return count;
	names[0] = method_name(vm, root, 0);
	names[0].line = 0;
	if (!names[0].function)
		names[0] = vm_unknown(vm);
	return 1;
}

static struct code_place read_place(struct vm *vm, uint64_t blob, uint64_t pc)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct vm_memory *memory = &vm->memory;
	int16_t complete = (int16_t)memory_u16(memory, blob + at->blob_frame_complete);
	struct code_place place = {
		.blob = blob,
		.compile_id = memory_u32(memory, blob + at->compiled_id),
		.frame_bytes = memory_u32(memory, blob + at->blob_frame_words) * sizeof(uint64_t),
		.entry = code_of(vm, blob),
	};
	struct vm_name names[MAX_INLINE_DEPTH];
	char kind[sizeof("native nmethod") + 1] = "";

	place.frame_complete = complete < 0 ? 0 : place.entry + (uint64_t)complete;
	if (place.frame_bytes > LARGEST_FRAME_BYTES)
		place.frame_bytes = 0;
	memory_string(memory, memory_word(memory, blob + at->blob_name), kind, sizeof(kind));
	place.is_method = !strcmp(kind, "nmethod") || !strcmp(kind, "native nmethod");
	if (!place.is_method)
		return place;
	if (at->compiled_entry == ABSENT)
		place.entry += memory_u16(memory, blob + at->compiled_entry_offset);
	else
		place.entry = memory_word(memory, blob + at->compiled_entry);
	place.name_count = read_scopes(vm, blob, pc, names);
	place.names = memcpy(xcalloc(place.name_count, sizeof(*names)), names,
			     place.name_count * sizeof(*names));
	return place;
}

const struct code_place *code_place_at(struct vm *vm, uint64_t pc)
{
	struct hotspot *hotspot = vm->state;
	const struct code_place *known = cache_find(&hotspot->places, &pc);

	if (known &&
	    known->compile_id == memory_u32(&vm->memory, known->blob + hotspot->at.compiled_id))
		return known;

	uint64_t blob = blob_at(vm, pc);

	if (!blob)
		return known; /* its process may have ended */

	struct code_place place = read_place(vm, blob, pc);

	return cache_add(&hotspot->places, &pc, &place, place.name_count * sizeof(*place.names));
}
