#include <string.h>

#include "binary/disasm/arm64_encoding.h"
#include "binary/disasm/instruction_set.h"

#define ARGUMENT_REGISTERS 6
#define ADRP_PAGE_BYTES 4096

/* An address takes several instructions to build, so the decoder remembers its parts. */
struct content {
	enum {
		HOLDS_UNKNOWN,
		HOLDS_PAGE,
		HOLDS_ADDRESS,
		HOLDS_SLOT, /* the word at `address` */
		HOLDS_CASE, /* a sum, or an entry of a table of places in the function */
	} kind;
	uint64_t address;
};

struct decoder {
	const struct elf_file *file;
	struct code code;
	struct content registers[A64_SP + 1];
	bool in_exclusive; /* between an exclusive load and its store */
	bool has_record;
	int64_t record_offset; /* from sp, of the saved x29 and x30 */
};

static uint32_t word_at(struct code code, size_t index)
{
	uint32_t word = 0;

	if (index < code.size / A64_BYTES)
		memcpy(&word, code.bytes + index * A64_BYTES, sizeof(word));
	return word;
}

/* Of adr, and of adrp. */
static uint64_t relative_address(uint32_t word, uint64_t address)
{
	uint64_t distance = a64_signed_bits(word, 5, 19) * 4 + a64_bits(word, 29, 2);

	if (A64_IS(word, A64_ADR))
		return address + distance;
	return (address / ADRP_PAGE_BYTES + distance) * ADRP_PAGE_BYTES;
}

static uint64_t load_offset(uint32_t word)
{
	return a64_bits(word, 10, 12) * sizeof(uint64_t);
}

static bool is_case_table(const struct decoder *decoder, uint64_t table)
{
	uint64_t first_case;

	return elf_file_read(decoder->file, table, sizeof(first_case), PF_R, &first_case) &&
	       first_case - decoder->code.address - 1 < decoder->code.size - 1;
}

/* What the instruction leaves in its destination. */
static struct content content_after(const struct decoder *decoder, uint32_t word, uint64_t address)
{
	struct content source = decoder->registers[a64_source(word)];

	if (A64_IS(word, A64_ADRP))
		return (struct content){ HOLDS_PAGE, relative_address(word, address) };
	if (A64_IS(word, A64_ADR))
		return (struct content){ HOLDS_ADDRESS, relative_address(word, address) };
	if (source.kind == HOLDS_PAGE && A64_IS(word, A64_ADD_SUB_IMMEDIATE))
		return (struct content){ HOLDS_ADDRESS, source.address + a64_addend(word) };
	if (source.kind == HOLDS_PAGE && A64_IS(word, A64_LDR_OFFSET))
		return (struct content){ HOLDS_SLOT, source.address + load_offset(word) };
	if (A64_IS(word, A64_MOV_REGISTER) &&
	    decoder->registers[a64_bits(word, 16, 5)].kind == HOLDS_SLOT)
		return decoder->registers[a64_bits(word, 16, 5)];
	if (A64_IS(word, A64_ADD_REGISTER) ||
	    (source.kind == HOLDS_ADDRESS && A64_IS(word, A64_LDR_INDEXED) &&
	     is_case_table(decoder, source.address)))
		return (struct content){ HOLDS_CASE, 0 };
	return (struct content){ HOLDS_UNKNOWN, 0 };
}

static enum flow flow_of(const struct decoder *decoder, uint32_t word)
{
	if (A64_IS(word, A64_RET))
		return FLOW_RETURN;
	if (A64_IS(word, A64_B))
		return FLOW_JUMP;
	if (A64_IS(word, A64_ANY_B_COND) || A64_IS(word, A64_CBZ) || A64_IS(word, A64_TBZ))
		return FLOW_BRANCH;
	if (!A64_IS(word, A64_BR))
		return FLOW_ON;
	return decoder->registers[a64_source(word)].kind == HOLDS_CASE ? FLOW_SWITCH
								       : FLOW_INDIRECT;
}

static bool is_emulated(uint32_t word)
{
	return A64_IS(word, A64_B) || A64_IS(word, A64_BL) || A64_IS(word, A64_B_COND) ||
	       A64_IS(word, A64_CBZ) || A64_IS(word, A64_TBZ) ||
	       A64_IS(word, A64_PLAIN_BR_BLR_RET) || A64_IS(word, A64_ADR) ||
	       A64_IS(word, A64_ADRP);
}

static bool is_harmless_hint(uint32_t word)
{
	return A64_IS(word, A64_NOP) || A64_IS(word, A64_BTI) || A64_IS(word, A64_SIGN_LR);
}

/*
 * A trap between an exclusive load and its store makes the store fail, for ever, and the kernel
 * does not check a uprobe for that. Before Linux 6.12 it can crash on a probed load of a literal.
 */
static bool can_probe(const struct decoder *decoder, uint32_t word)
{
	if (decoder->in_exclusive && !A64_IS(word, A64_RET))
		return false;
	if (A64_IS(word, A64_BRANCH_OR_SYSTEM))
		return is_emulated(word) || is_harmless_hint(word) || A64_IS(word, A64_MRS);
	return !A64_IS(word, A64_LITERAL) && !A64_IS(word, A64_ORDERED) &&
	       !A64_IS(word, A64_COPY_OR_SET) && !A64_IS(word, A64_UDF);
}

static uint8_t register_bit(uint8_t number)
{
	if (number < ARGUMENT_REGISTERS)
		return CHANGES_ARGUMENT_1 << number;
	return number >= A64_FP ? CHANGES_FRAME : 0;
}

static void move_sp(struct decoder *decoder, int64_t step, struct instruction *instruction)
{
	decoder->record_offset -= step;
	if (step < 0 && step >= -INT16_MAX)
		instruction->pushed_bytes = -step;
	else
		instruction->changes |= CHANGES_FRAME;
}

static void describe_access(struct decoder *decoder, const struct a64_access *access,
			    struct instruction *instruction)
{
	for (int i = 0; access->loads && i < access->count; i++) {
		instruction->changes |= register_bit(access->registers[i]);
		decoder->registers[access->registers[i]].kind = HOLDS_UNKNOWN;
	}
	if (!access->loads && access->count == 2 && access->base == A64_SP &&
	    access->registers[0] == A64_FP && access->registers[1] == A64_LR) {
		decoder->has_record = true;
		decoder->record_offset = access->offset;
	}
	if (access->step && access->base == A64_SP)
		move_sp(decoder, access->step, instruction);
	else if (access->step)
		instruction->changes |= register_bit(access->base);
}

static void describe_effects(struct decoder *decoder, uint32_t word,
			     struct instruction *instruction)
{
	bool adds_to_sp = A64_IS(word, A64_ADD_SUB_IMMEDIATE) && a64_source(word) == A64_SP;
	int written = a64_computed_register(word);
	struct a64_access access;

	if (a64_read_access(word, &access))
		describe_access(decoder, &access, instruction);
	else if (adds_to_sp && written == A64_SP)
		move_sp(decoder, a64_addend(word), instruction);
	else if (adds_to_sp && written == A64_FP && decoder->has_record &&
		 a64_addend(word) == decoder->record_offset)
		instruction->links_frame = true;
	else if (written >= 0)
		instruction->changes = register_bit(written);
	else if (!is_harmless_hint(word) && !A64_IS(word, A64_IMMEDIATE_DATA) &&
		 !A64_IS(word, A64_REGISTER_DATA))
		instruction->changes = CHANGES_ANYTHING;
	if (A64_IS(word, A64_MOV_REGISTER))
		instruction->copies = register_bit(a64_bits(word, 16, 5)) & ~CHANGES_FRAME;
}

/* Go makes up a frame record before it calls into its copying loops. That address is no data's. */
static bool makes_return_address(struct code code, uint64_t address)
{
	size_t index = (address - code.address) / A64_BYTES;
	uint32_t word = word_at(code, index);
	struct a64_access next;

	return A64_IS(word, A64_ADR) && a64_read_access(word_at(code, index + 1), &next) &&
	       !next.loads && next.count == 2 && next.registers[0] == A64_FP &&
	       next.registers[1] == a64_destination(word);
}

static uint64_t reference_of(const struct decoder *decoder, uint32_t word, uint64_t address)
{
	struct content content = content_after(decoder, word, address);

	if (makes_return_address(decoder->code, address))
		return 0;
	if (A64_IS(word, A64_LITERAL))
		return address + A64_BYTES * a64_signed_bits(word, 5, 19);
	if (A64_IS(word, A64_BR) || A64_IS(word, A64_BLR)) {
		content = decoder->registers[a64_source(word)];
		return content.kind == HOLDS_SLOT ? content.address : 0;
	}
	return content.kind == HOLDS_ADDRESS || content.kind == HOLDS_SLOT ? content.address : 0;
}

static void remember(struct decoder *decoder, uint32_t word, const struct instruction *instruction,
		     struct content content)
{
	if (instruction->is_call ||
	    (instruction->flow != FLOW_ON && instruction->flow != FLOW_BRANCH))
		*decoder = (struct decoder){ .file = decoder->file, .code = decoder->code };
	else if (content.kind != HOLDS_UNKNOWN || a64_computed_register(word) >= 0 ||
		 A64_IS(word, A64_LDR_INDEXED))
		decoder->registers[a64_destination(word)] = content;
	if (A64_IS(word, A64_LOAD_EXCLUSIVE))
		decoder->in_exclusive = true;
	else if (A64_IS(word, A64_STORE_EXCLUSIVE) || A64_IS(word, A64_CLREX))
		decoder->in_exclusive = false;
}

static struct instruction describe(struct decoder *decoder, uint32_t word, uint64_t address)
{
	struct content content = content_after(decoder, word, address);
	struct instruction instruction = {
		.address = address,
		.reference = reference_of(decoder, word, address),
		.flow = flow_of(decoder, word),
		.takes_address = content.kind == HOLDS_ADDRESS,
		.can_probe = can_probe(decoder, word),
		.size = A64_BYTES,
		.is_call = A64_IS(word, A64_BL) || A64_IS(word, A64_BLR),
		.is_nop = A64_IS(word, A64_NOP),
		.is_trap = A64_IS(word, A64_BRK) || A64_IS(word, A64_UDF),
		.is_emulated = is_emulated(word),
	};

	*(instruction.is_call ? &instruction.callee : &instruction.target) =
		a64_target(word, address);
	describe_effects(decoder, word, &instruction);
	remember(decoder, word, &instruction, content);
	return instruction;
}

static bool decode(const struct elf_file *file, struct code code, instruction_vec *instructions)
{
	struct decoder decoder = { .file = file, .code = code };

	if (code.address % A64_BYTES)
		return false;
	for (size_t i = 0; i < code.size / A64_BYTES; i++)
		*vec_push(instructions) =
			describe(&decoder, word_at(code, i), code.address + i * A64_BYTES);
	return code.size % A64_BYTES == 0;
}

/* [bti c]; adrp x16; ldr x17, [x16, #offset]; add x16, x16, #offset; [autia1716]; br x17 */
static size_t read_stub(struct code code, uint64_t *slot)
{
	const uint32_t jump_to_x17 = 0xd61f0220;
	size_t first = A64_IS(word_at(code, 0), A64_BTI), last = first + 3;
	uint32_t page = word_at(code, first), load = word_at(code, first + 1);

	last += A64_IS(word_at(code, last), A64_AUTHENTICATE_X17);
	if (!A64_IS(page, A64_ADRP) || !A64_IS(load, A64_LDR_OFFSET) ||
	    a64_source(load) != a64_destination(page) ||
	    !A64_IS(word_at(code, first + 2), A64_ADD_SUB_IMMEDIATE) ||
	    word_at(code, last) != jump_to_x17)
		return 0;
	*slot = relative_address(page, code.address + first * A64_BYTES) + load_offset(load);
	return (last + 1) * A64_BYTES;
}

static bool read_call(struct code code, struct found_call *call)
{
	uint32_t word = word_at(code, 0);

	*call = (struct found_call){ code.address + A64_BYTES, a64_target(word, code.address),
				     false };
	return A64_IS(word, A64_BL);
}

static size_t call_size(struct code code)
{
	uint32_t word = word_at(code, 0);

	return A64_IS(word, A64_BL) || A64_IS(word, A64_BLR) ? A64_BYTES : 0;
}

const struct instruction_set instruction_set_arm64 = {
	.machine = EM_AARCH64,
	.alignment = A64_BYTES,
	.result = CHANGES_ARGUMENT_1,
	.breakpoint = { 0xa0, 0x00, 0x20, 0xd4 }, /* brk #5 */
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.global_data = R_AARCH64_GLOB_DAT,
	.resolved_slot = R_AARCH64_IRELATIVE,
	.decode = decode,
	.read_stub = read_stub,
	.read_call = read_call,
	.call_size = call_size,
};
