#include "binary/unwind/derive.h"

#include <string.h>

#include "binary/disasm/instructions.h"
#include "binary/elf/functions.h"
#include "binary/unwind/arm64.h"
#include "binary/unwind/stubs.h"
#include "binary/unwind/trace.h"
#include "util/alloc.h"
#include "util/bisect.h"

#define RETURN_ADDRESS 16
#define STARTUP_LIMIT_BYTES 256
#define SEARCH_LIMIT_BYTES (8u << 20)
#define FUNCTION_LIMIT_BYTES (64u << 10)
#define STARTS_TRIED 4

typedef VEC(uint64_t) address_vec;

static void begin_rule(struct frame_rule *rule, uint8_t base, int64_t return_address_offset)
{
	rule->cfa =
		(struct value_rule){ .base = base, .offset = return_address_offset + WORD_BYTES };
	rule->count = 0;
	rule_add_saved(rule, RETURN_ADDRESS, BASE_CFA, -WORD_BYTES);
}

static bool is_original(const struct traced_value *value, uint8_t number)
{
	return value->kind == TRACED_SUM && value->base == number && !value->offset;
}

/* What the function will have restored when it returns is what its caller had. */
static void rule_from_return(const struct trace *end, struct frame_rule *rule)
{
	begin_rule(rule, end->registers[TRACED_SP].base, end->registers[TRACED_SP].offset);
	for (size_t i = TRACED_FP; i < TRACED_REGISTERS; i++) {
		const struct traced_value *value = &end->registers[i];

		if (!is_original(value, traced_number(i)))
			rule->saved[rule->count++] = (struct value_rule){
				.target = traced_number(i),
				.base = value->kind == TRACED_UNKNOWN ? BASE_UNKNOWN : value->base,
				.in_memory = value->kind == TRACED_LOADED,
				.offset = value->offset,
			};
	}
}

static bool is_on_stack(const struct traced_value *value)
{
	return value->kind == TRACED_SUM && value->base == traced_number(TRACED_SP) &&
	       value->offset <= 0;
}

static void add_pushed(const struct trace *now, uint8_t number, struct frame_rule *rule)
{
	for (size_t i = 0; i < now->push_count; i++) {
		if (is_original(&now->pushes[i].value, number) &&
		    is_on_stack(&now->pushes[i].address)) {
			rule_add_saved(rule, number, BASE_CFA,
				       now->pushes[i].address.offset - WORD_BYTES);
			return;
		}
	}
	rule_add_saved(rule, number, BASE_UNKNOWN, 0);
}

/* At the function's start, the stack pointer was at the return address. */
static bool rule_from_start(const struct trace *now, struct frame_rule *rule)
{
	size_t base = is_on_stack(&now->registers[TRACED_SP]) ? TRACED_SP : TRACED_FP;

	if (!is_on_stack(&now->registers[base]))
		return false;
	begin_rule(rule, traced_number(base), -now->registers[base].offset);
	for (size_t i = TRACED_FP; i < TRACED_REGISTERS; i++)
		if (!is_original(&now->registers[i], traced_number(i)))
			add_pushed(now, traced_number(i), rule);
	return true;
}

/* `call rel32`, or `lea rel32(%rip)`: the length up to the displacement, or else 0. */
static size_t reference_prefix_bytes(const uint8_t *code)
{
	if (code[0] == 0xe8)
		return 1;
	return (code[0] & 0xfb) == 0x48 && code[1] == 0x8d && (code[2] & 0xc7) == 0x05 ? 3 : 0;
}

/* Bytes that only look like a reference rarely lead into the segment. */
static void add_referenced(address_vec *starts, const struct elf_file *file,
			   const GElf_Phdr *segment)
{
	const size_t longest_bytes = 3 + sizeof(int32_t);
	AUTO_FREE uint8_t *code = xcalloc(segment->p_filesz + longest_bytes, 1);

	if (!elf_file_read(file, segment->p_vaddr, segment->p_filesz, PF_X, code))
		return;
	for (size_t at = 0; at < segment->p_filesz; at++) {
		size_t prefix = reference_prefix_bytes(code + at);
		int32_t distance;
		uint64_t target;

		if (!prefix)
			continue;
		memcpy(&distance, code + at + prefix, sizeof(distance));
		target = at + prefix + sizeof(distance) + (uint64_t)distance;
		if (distance && target < segment->p_filesz)
			*vec_push(starts) = segment->p_vaddr + target;
	}
}

COMPARISON(compare_addresses, uint64_t, ASCENDING(*a, *b))

static void free_starts(void *starts)
{
	vec_free(starts);
	free(starts);
}

/* Where functions may begin, ascending. */
static void *search_starts(struct module *module)
{
	address_vec *starts = xcalloc(1, sizeof(*starts));
	const struct elf_file *file = module->file;
	uint64_t bytes_left = SEARCH_LIMIT_BYTES;
	AUTO_VEC function_vec functions = { 0 };
	size_t kept = 0;

	vec_for_each(segment, &file->segments) {
		if (!(segment->p_flags & PF_X))
			continue;
		if (segment->p_filesz > bytes_left) {
			vec_free(starts);
			return starts;
		}
		bytes_left -= segment->p_filesz;
		add_referenced(starts, file, segment);
	}
	functions_read(file, &functions);
	vec_for_each(function, &functions)
		*vec_push(starts) = function->address;
	vec_sort(starts, compare_addresses);
	vec_for_each(address, starts)
		if (!kept || starts->items[kept - 1] != *address)
			starts->items[kept++] = *address;
	starts->len = kept;
	return starts;
}

/* For a function that never returns, or whose way out leads through a jump table. */
static bool derive_from_start(struct module *module, uint64_t pc, bool interrupted,
			      struct frame_rule *rule)
{
	const address_vec *starts = module_part(module, search_starts, free_starts);
	uint64_t inside = pc - !interrupted;
	size_t next = bisect(i, starts->len, starts->items[i] <= inside);
	struct trace now;

	for (int tried = 0; tried < STARTS_TRIED && next > 0; tried++) {
		uint64_t start = starts->items[--next];

		if (inside - start > FUNCTION_LIMIT_BYTES)
			break;
		if (trace_to_address(module->file, start, pc, &now))
			return rule_from_start(&now, rule);
	}
	return false;
}

bool derive_rule(struct module *module, uint64_t pc, bool interrupted, struct frame_rule *rule)
{
	const struct elf_file *file = module->file;
	struct trace end;

	if (!instruction_set_of(file))
		return false;
	if (file->header.e_machine == EM_AARCH64)
		return arm64_derive_rule(file, pc, interrupted, rule);
	if (!trace_to_return(file, pc, !interrupted, &end))
		return derive_from_start(module, pc, interrupted, rule);
	rule_from_return(&end, rule);
	return true;
}

/* Older linkers give a library an entry point too: whatever begins its code. */
bool is_startup_code(const struct elf_file *file, uint64_t address)
{
	uint64_t entry = file->header.e_entry, distance = address - entry;

	if (distance >= STARTUP_LIMIT_BYTES || !instruction_set_of(file))
		return false;
	if (file->header.e_machine == EM_AARCH64)
		return distance < arm64_startup_bytes(file, entry, STARTUP_LIMIT_BYTES);
	return (file->header.e_type == ET_EXEC || stub_at(file, entry, STUB_PROCESS_START)) &&
	       distance < trace_startup_bytes(file, entry);
}
