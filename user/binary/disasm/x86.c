#include "binary/disasm/instruction_set.h"

#include <capstone.h>
#include <string.h>

#include "util/alloc.h"

struct decoder {
	csh capstone;
	const struct elf_file *file;
	uint64_t start, size;
	/* What the instructions since the last jump did, to recognize a switch by. */
	x86_reg sum;
	uint64_t table;
};

static uint64_t fixed_address(const cs_insn *insn)
{
	const cs_x86 *x86 = &insn->detail->x86;

	for (int i = 0; i < x86->op_count; i++) {
		const cs_x86_op *operand = &x86->operands[i];

		if (operand->type != X86_OP_MEM || operand->mem.segment != X86_REG_INVALID)
			continue;
		if (operand->mem.base == X86_REG_RIP)
			return insn->address + insn->size + operand->mem.disp;
		if (operand->mem.base == X86_REG_INVALID && insn->id != X86_INS_LEA)
			return operand->mem.disp;
	}
	return 0;
}

/*
 * Position-independent code adds a table's entry to its base, and marks the jump `notrack` under
 * -fcf-protection. Other code, and Go's, indexes a table of addresses.
 */
static bool is_switch(const struct decoder *decoder, const cs_insn *insn)
{
	const cs_x86_op *operand = &insn->detail->x86.operands[0];
	uint64_t table, first_case;

	if (insn->bytes[0] == X86_PREFIX_DS)
		return true;
	if (operand->type == X86_OP_REG)
		return operand->reg == decoder->sum;
	table = operand->mem.base == X86_REG_INVALID ? fixed_address(insn) : decoder->table;
	return operand->mem.index != X86_REG_INVALID &&
	       elf_file_read(decoder->file, table, sizeof(first_case), PF_R, &first_case) &&
	       first_case > decoder->start && first_case - decoder->start < decoder->size;
}

static enum flow flow_of(const struct decoder *decoder, const cs_insn *insn)
{
	if (insn->id == X86_INS_RET)
		return FLOW_RETURN;
	if (!cs_insn_group(decoder->capstone, insn, CS_GRP_JUMP))
		return FLOW_ON;
	if (insn->detail->x86.operands[0].type == X86_OP_IMM)
		return insn->id == X86_INS_JMP ? FLOW_JUMP : FLOW_BRANCH;
	return is_switch(decoder, insn) ? FLOW_SWITCH : FLOW_INDIRECT;
}

/*
 * The kernel refuses traps and these prefixes, silently if the file is mapped later. It also reads
 * the opcode of a VEX or EVEX instruction as a plain one, and may emulate it as a jump or a nop.
 */
static bool can_probe(const struct decoder *decoder, const cs_insn *insn)
{
	const uint8_t vex3 = 0xc4, vex2 = 0xc5, evex = 0x62;
	const cs_x86 *x86 = &insn->detail->x86;
	uint8_t first = insn->bytes[0], segment = x86->prefix[1];

	if (first == vex3 || first == vex2 || first == evex || x86->prefix[0] == X86_PREFIX_LOCK)
		return false;
	if (segment && segment != X86_PREFIX_FS && segment != X86_PREFIX_GS)
		return false;
	return !cs_insn_group(decoder->capstone, insn, CS_GRP_INT) && insn->id != X86_INS_HLT;
}

/* Relative jumps and calls, conditional jumps and pushes of a register, without other prefixes. */
static bool is_emulated(const cs_insn *insn)
{
	const uint8_t *code = insn->bytes;

	if (code[0] == 0x0f)
		return (code[1] & 0xf0) == 0x80;
	if (code[0] == 0x41)
		return (code[1] & 0xf8) == 0x50;
	return (code[0] & 0xf8) == 0x50 || (code[0] & 0xf0) == 0x70 || code[0] == 0xe8 ||
	       code[0] == 0xe9 || code[0] == 0xeb;
}

static uint8_t register_bit(const cs_x86_op *operand)
{
	static const x86_reg parts[][5] = {
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
		{ X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	};

	for (size_t i = 0; operand->type == X86_OP_REG && i < ARRAY_LEN(parts); i++)
		for (size_t part = 0; part < ARRAY_LEN(parts[0]); part++)
			if (parts[i][part] == operand->reg)
				return 1 << i < CHANGES_FRAME ? 1 << i : CHANGES_FRAME;
	return 0;
}

/* Capstone's own lists of written registers have gaps, so only plain instructions are trusted. */
static uint8_t changes_of(const cs_insn *insn)
{
	switch (insn->id) {
	case X86_INS_ENDBR64:
	case X86_INS_NOP:
	case X86_INS_CMP:
	case X86_INS_TEST:
		return 0;
	case X86_INS_MOV:
	case X86_INS_MOVABS:
	case X86_INS_MOVZX:
	case X86_INS_MOVSXD:
	case X86_INS_LEA:
	case X86_INS_ADD:
	case X86_INS_SUB:
	case X86_INS_AND:
	case X86_INS_OR:
	case X86_INS_XOR:
	case X86_INS_SHL:
	case X86_INS_SHR:
		return register_bit(&insn->detail->x86.operands[0]);
	case X86_INS_POP:
		return CHANGES_FRAME | register_bit(&insn->detail->x86.operands[0]);
	default:
		return CHANGES_ANYTHING;
	}
}

static void describe_effects(const cs_insn *insn, struct instruction *instruction)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *to = &x86->operands[0], *from = &x86->operands[1];

	instruction->changes = changes_of(insn);
	if (instruction->is_call && to->type == X86_OP_IMM)
		instruction->callee = to->imm;
	if (insn->id == X86_INS_MOV && to->size == sizeof(uint64_t))
		instruction->copies = register_bit(from) & ~CHANGES_FRAME;
	if (x86->op_count != 2 || to->type != X86_OP_REG || from->type != X86_OP_IMM)
		return;
	if (insn->id == X86_INS_MOV || insn->id == X86_INS_MOVABS)
		instruction->constant = from->imm;
	if (insn->id == X86_INS_SUB && to->reg == X86_REG_RSP && (uint64_t)from->imm <= INT16_MAX) {
		instruction->pushed_bytes = from->imm;
		instruction->changes = 0;
	}
}

static struct instruction describe(struct decoder *decoder, const cs_insn *insn)
{
	const cs_x86_op *operands = insn->detail->x86.operands;
	struct instruction instruction = {
		.address = insn->address,
		.reference = fixed_address(insn),
		.flow = flow_of(decoder, insn),
		.takes_address = insn->id == X86_INS_LEA,
		.can_probe = can_probe(decoder, insn),
		.size = insn->size,
		.is_call = insn->id == X86_INS_CALL,
		.is_nop = insn->id == X86_INS_NOP,
		.is_trap = insn->id == X86_INS_UD2,
		.is_emulated = is_emulated(insn),
	};

	describe_effects(insn, &instruction);
	if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH)
		instruction.target = operands[0].imm;
	if (instruction.flow != FLOW_ON || insn->id == X86_INS_CALL) {
		decoder->sum = X86_REG_INVALID;
		decoder->table = 0;
	} else if (insn->id == X86_INS_ADD && operands[0].type == X86_OP_REG &&
		   operands[1].type == X86_OP_REG) {
		decoder->sum = operands[0].reg;
	} else if (insn->id == X86_INS_MOV && operands[0].type == X86_OP_REG &&
		   operands[0].reg == decoder->sum) {
		decoder->sum = X86_REG_INVALID;
	} else if (instruction.takes_address && instruction.reference) {
		decoder->table = instruction.reference;
	}
	return instruction;
}

static bool decode(const struct elf_file *file, struct code code, instruction_vec *instructions)
{
	struct decoder decoder = { .file = file, .start = code.address, .size = code.size };
	cs_insn *insn;

	if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.capstone) != CS_ERR_OK)
		return false;
	cs_option(decoder.capstone, CS_OPT_DETAIL, CS_OPT_ON);
	insn = must(cs_malloc(decoder.capstone));
	while (cs_disasm_iter(decoder.capstone, &code.bytes, &code.size, &code.address, insn))
		*vec_push(instructions) = describe(&decoder, insn);
	cs_free(insn, 1);
	cs_close(&decoder.capstone);
	return code.size == 0;
}

static bool skip(struct code *code, const char *bytes)
{
	size_t size = strlen(bytes);

	if (code->size < size || memcmp(code->bytes, bytes, size) != 0)
		return false;
	*code = (struct code){ code->bytes + size, code->size - size, code->address + size };
	return true;
}

/* Of an instruction that ends with a distance from its own end. */
static bool read_distance(struct code code, uint64_t *end, uint64_t *target)
{
	int32_t distance;

	if (code.size < sizeof(distance))
		return false;
	memcpy(&distance, code.bytes, sizeof(distance));
	*end = code.address + sizeof(distance);
	*target = *end + (uint64_t)distance;
	return true;
}

static size_t read_stub(struct code code, uint64_t *slot)
{
	const char *endbr64 = "\xf3\x0f\x1e\xfa", *bnd = "\xf2", *jump_by_slot = "\xff\x25";
	uint64_t start = code.address, end;

	skip(&code, endbr64);
	skip(&code, bnd);
	return skip(&code, jump_by_slot) && read_distance(code, &end, slot) ? end - start : 0;
}

static bool read_call(struct code code, struct found_call *call)
{
	const char *call_by_slot = "\xff\x15", *call_relative = "\xe8";

	call->by_slot = skip(&code, call_by_slot);
	return (call->by_slot || skip(&code, call_relative)) &&
	       read_distance(code, &call->return_address, &call->target);
}

/* From its opcode on: a prefix does not move its end. */
static size_t call_size(struct code code)
{
	if (code.size >= 5 && code.bytes[0] == 0xe8)
		return 5;
	if (code.size < 2 || code.bytes[0] != 0xff || (code.bytes[1] >> 3 & 7) != 2)
		return 0;

	uint8_t mode = code.bytes[1] >> 6, base = code.bytes[1] & 7;
	bool has_index = mode != 3 && base == 4;

	if (has_index && code.size > 2)
		base = code.bytes[2] & 7;
	return 2 + has_index + (mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

const struct instruction_set instruction_set_x86 = {
	.machine = EM_X86_64,
	.alignment = 1,
	.result = CHANGES_RESULT,
	.breakpoint = { 0xcc },
	.jump_slot = R_X86_64_JUMP_SLOT,
	.global_data = R_X86_64_GLOB_DAT,
	.resolved_slot = R_X86_64_IRELATIVE,
	.decode = decode,
	.read_stub = read_stub,
	.read_call = read_call,
	.call_size = call_size,
};
