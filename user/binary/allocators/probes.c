#include "binary/allocators/probes.h"

#define ENTRY_RUN_BYTES 96
#define PROBE_LIMIT 2048

static const uint8_t argument_counts[] = {
	[HEAP_MALLOC] = 1,   [HEAP_CALLOC] = 2,		[HEAP_REALLOC] = 2, [HEAP_REALLOCARRAY] = 3,
	[HEAP_MEMALIGN] = 2, [HEAP_POSIX_MEMALIGN] = 3, [HEAP_MMAP] = 6,    [HEAP_FREE] = 1,
};

static void add_probe(const struct elf_file *file, const struct instruction *at,
		      union heap_cookie cookie, struct heap_plan *plan)
{
	uint64_t offset;

	if (!at->can_probe || !elf_file_offset(file, at->address, 1, PF_X, &offset)) {
		plan->obstacle = "an allocation function begins or ends with an instruction that "
				 "the kernel cannot probe";
	} else if (!vec_find(probe, &plan->probes, probe->offset == offset)) {
		*vec_push(&plan->probes) = (struct heap_probe){ offset, cookie };
	}
}

/* The first emulated instruction of the straight run, if it still sees the call as it was made. */
static const struct instruction *cheap_place(const instruction_vec *run, union heap_cookie *cookie)
{
	uint8_t needed =
		CHANGES_FRAME | ((CHANGES_ARGUMENT_1 << argument_counts[cookie->call]) - 1);
	uint8_t changed = 0, holds_first = CHANGES_ARGUMENT_1;
	uint32_t pushed = 0;
	bool frame_is_linked = false;

	vec_for_each(instruction, run) {
		if (instruction->is_emulated && pushed <= UINT16_MAX) {
			/* mimalloc moves the size aside for its heap, to where memalign has it. */
			if (changed & needed && cookie->call == HEAP_MALLOC &&
			    holds_first & CHANGES_ARGUMENT_2)
				cookie->call = HEAP_MEMALIGN;
			else if (changed & needed)
				return NULL;
			cookie->pushed_bytes = pushed;
			cookie->frame_is_linked = frame_is_linked;
			return instruction;
		}
		if (instruction->flow != FLOW_ON || instruction->changes & CHANGES_FRAME)
			break;
		changed |= instruction->changes;
		if (instruction->copies & holds_first)
			holds_first |= instruction->changes;
		else
			holds_first &= ~instruction->changes;
		pushed += instruction->pushed_bytes;
		frame_is_linked |= instruction->links_frame;
	}
	return NULL;
}

static bool is_passed_once(struct allocator_code *code, const struct heap_entry *entry,
			   uint64_t place)
{
	struct bodies *bodies = &code->bodies;
	size_t count = bodies->count;
	const struct body *body = bodies_follow(bodies, entry->address);
	bool once = body && !bodies_join(bodies, entry->address, place) &&
		    !vec_find(instruction, &body->instructions, instruction->flow == FLOW_SWITCH);

	/* mmap is no part of the allocator's code. */
	if (bodies->count > count)
		vec_free(&bodies->items[--bodies->count].instructions);
	return once;
}

static uint32_t function_id(const struct elf_file *file, uint64_t address)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return (uint32_t)address + (uint32_t)((file->inode + file->device) * golden_ratio >> 32);
}

static void probe_entry(struct allocator_code *code, const struct heap_entry *entry,
			struct heap_plan *plan)
{
	const struct elf_file *file = code->bodies.file;
	union heap_cookie cookie = { .call = entry->call,
				     .function = function_id(file, entry->address) };
	const struct instruction *place;
	AUTO_VEC instruction_vec run = { 0 };

	/* Fewer bytes are left at the end of a segment. */
	for (size_t size = ENTRY_RUN_BYTES; size && !run.len; size /= 2)
		instructions_decode(file, entry->address, size, &run);
	place = cheap_place(&run, &cookie);
	if (!place || !is_passed_once(code, entry, place->address)) {
		/* Newer kernels turn a probed nop into a system call, which seccomp may forbid. */
		place = vec_find(instruction, &run, !instruction->is_nop);
		cookie.call = entry->call;
		cookie.pushed_bytes = 0;
		cookie.frame_is_linked = false;
	}
	if (place)
		add_probe(file, place, cookie, plan);
	else
		plan->obstacle = "the start of an allocation function cannot be disassembled";
}

void allocator_probe_entries(struct allocator_code *code, struct heap_plan *plan)
{
	vec_for_each(entry, &code->entries)
		probe_entry(code, entry, plan);
}

void allocator_probe_returns(struct allocator_code *code, struct heap_plan *plan)
{
	const union heap_cookie cookie = { .call = HEAP_RETURN };
	bool has_exits[BODY_LIMIT] = { 0 };

	vec_for_each(entry, &code->entries)
		if (!plan->obstacle && entry->call != HEAP_FREE && entry->call != HEAP_MMAP)
			plan->obstacle = allocator_mark_exits(code, entry->address, has_exits);
	for (size_t i = 0; i < code->bodies.count; i++) {
		vec_for_each(instruction, &code->bodies.items[i].instructions) {
			if (plan->probes.len >= PROBE_LIMIT)
				plan->obstacle = "its allocation functions have too many returns";
			if (plan->obstacle)
				return;
			if (has_exits[i] &&
			    allocator_returns_at(code, &code->bodies.items[i], instruction))
				add_probe(code->bodies.file, instruction, cookie, plan);
		}
	}
}
