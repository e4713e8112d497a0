#include "binary/unwind/trace.h"

#include <capstone.h>

#include "binary/disasm/instructions.h"
#include "binary/unwind/machine.h"
#include "util/alloc.h"
#include "util/key_table.h"

#define MAX_INSTRUCTIONS 4096
#define MAX_STARTUP_INSTRUCTIONS 32
#define NO_GOAL UINT64_MAX

static const struct {
	uint8_t number;
	x86_reg names[5]; /* the whole register, then its parts */
} traced[TRACED_REGISTERS] = {
	{ 7, { X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL } },
	{ 6, { X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL } },
	{ 3, { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH } },
	{ 12, { X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B } },
	{ 13, { X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B } },
	{ 14, { X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B } },
	{ 15, { X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B } },
};

struct tracer {
	const struct elf_file *file;
	csh capstone;
	cs_insn *insn;
	uint64_t goal;
	VEC(struct trace) branches; /* not yet taken */
	struct key_table visited;   /* addresses */
};

uint8_t traced_number(size_t index)
{
	return traced[index].number;
}

static void tracer_close(struct tracer *tracer)
{
	if (tracer->insn) {
		cs_free(tracer->insn, 1);
		cs_close(&tracer->capstone);
	}
	vec_free(&tracer->branches);
	key_table_free(&tracer->visited);
}

#define AUTO_TRACER __attribute__((cleanup(tracer_close)))

static bool tracer_open(struct tracer *tracer, const struct elf_file *file)
{
	if (cs_open(CS_ARCH_X86, CS_MODE_64, &tracer->capstone) != CS_ERR_OK)
		return false;
	cs_option(tracer->capstone, CS_OPT_DETAIL, CS_OPT_ON);
	tracer->file = file;
	tracer->insn = must(cs_malloc(tracer->capstone));
	tracer->visited = KEY_TABLE(uint64_t, MAX_INSTRUCTIONS);
	return true;
}

/* Moves `address` past the instruction. */
static bool decode(struct tracer *tracer, uint64_t *address)
{
	uint8_t bytes[LONGEST_INSTRUCTION_BYTES];
	const uint8_t *next = bytes;
	size_t size = sizeof(bytes);

	while (size && !elf_file_read(tracer->file, *address, size, PF_X, bytes))
		size--;
	return size && cs_disasm_iter(tracer->capstone, &next, &size, address, tracer->insn);
}

static bool is_first_visit(struct tracer *tracer, uint64_t address)
{
	size_t next = tracer->visited.keys.len;

	return key_table_add(&tracer->visited, &address) == next;
}

/* NULL unless it is the whole of a traced register. */
static struct traced_value *whole_register(struct trace *trace, x86_reg name)
{
	for (size_t i = 0; i < TRACED_REGISTERS; i++)
		if (traced[i].names[0] == name)
			return &trace->registers[i];
	return NULL;
}

static struct traced_value *register_operand(struct trace *trace, const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? whole_register(trace, operand->reg) : NULL;
}

static struct traced_value plus(const struct traced_value *value, int64_t offset)
{
	if (!value || value->kind != TRACED_SUM || offset != (int32_t)offset)
		return (struct traced_value){ TRACED_UNKNOWN, 0, 0 };
	return (struct traced_value){ TRACED_SUM, value->base, value->offset + offset };
}

static void push(struct trace *trace, const struct traced_value *value)
{
	struct traced_value *sp = &trace->registers[TRACED_SP];

	*sp = plus(sp, -WORD_BYTES);
	if (value && value->kind == TRACED_SUM && !value->offset && sp->kind == TRACED_SUM &&
	    trace->push_count < TRACED_PUSHES) {
		trace->pushes[trace->push_count].address = *sp;
		trace->pushes[trace->push_count++].value = *value;
	}
}

static void pop(struct trace *trace, struct traced_value *target)
{
	struct traced_value *sp = &trace->registers[TRACED_SP], value = plus(sp, 0);

	if (value.kind == TRACED_SUM)
		value.kind = TRACED_LOADED;
	for (size_t i = 0; sp->kind == TRACED_SUM && i < trace->push_count; i++)
		if (trace->pushes[i].address.base == sp->base &&
		    trace->pushes[i].address.offset == sp->offset)
			value = trace->pushes[i].value;
	*sp = plus(sp, WORD_BYTES);
	if (target)
		*target = value;
}

static void note_call(struct trace *trace)
{
	const struct traced_value *sp = &trace->registers[TRACED_SP];

	if (sp->kind == TRACED_SUM && sp->base == traced[TRACED_SP].number &&
	    sp->offset > trace->highest_call)
		trace->highest_call = sp->offset;
}

static void forget_written(const struct tracer *tracer, struct trace *trace)
{
	uint8_t read_count, written_count = 0;
	cs_regs read, written;

	cs_regs_access(tracer->capstone, tracer->insn, read, &read_count, written, &written_count);
	for (size_t w = 0; w < written_count; w++)
		for (size_t i = 0; i < TRACED_REGISTERS; i++)
			if (written[w] && array_find(name, traced[i].names, *name == written[w]))
				trace->registers[i].kind = TRACED_UNKNOWN;
}

static void execute(const struct tracer *tracer, struct trace *trace)
{
	const cs_x86_op *operands = tracer->insn->detail->x86.operands, *source = &operands[1];
	struct traced_value *target = register_operand(trace, &operands[0]);
	unsigned int id = tracer->insn->id;

	if (id == X86_INS_PUSH || id == X86_INS_PUSHFQ) {
		push(trace, target);
	} else if (id == X86_INS_POP || id == X86_INS_POPFQ) {
		pop(trace, target);
	} else if (id == X86_INS_LEAVE) {
		trace->registers[TRACED_SP] = trace->registers[TRACED_FP];
		pop(trace, &trace->registers[TRACED_FP]);
	} else if (id == X86_INS_CALL) {
		note_call(trace);
	} else if (target && id == X86_INS_MOV) {
		*target = plus(register_operand(trace, source), 0);
	} else if (target && id == X86_INS_LEA && source->mem.index == X86_REG_INVALID) {
		*target = plus(whole_register(trace, source->mem.base), source->mem.disp);
	} else if (target && (id == X86_INS_ADD || id == X86_INS_SUB) &&
		   source->type == X86_OP_IMM) {
		int64_t amount = (int32_t)source->imm;

		*target = plus(target, id == X86_INS_ADD ? amount : -amount);
	} else {
		forget_written(tracer, trace);
	}
}

/* An indirect jump is a tail call if it goes through the GOT or ends an epilogue. */
static bool is_return(const cs_insn *insn, bool after_pop)
{
	const cs_x86 *x86 = &insn->detail->x86;
	const cs_x86_op *target = &x86->operands[0];

	if (insn->id == X86_INS_JMP && target->type != X86_OP_IMM)
		return after_pop || (target->type == X86_OP_MEM && target->mem.base == X86_REG_RIP);
	return insn->id == X86_INS_RET && !x86->op_count;
}

static bool is_jump(const struct tracer *tracer)
{
	return cs_insn_group(tracer->capstone, tracer->insn, CS_GRP_JUMP);
}

static bool is_dead_end(const cs_insn *insn)
{
	return insn->id == X86_INS_RET || insn->id == X86_INS_HLT || insn->id == X86_INS_UD2 ||
	       insn->id == X86_INS_INT3;
}

/* After a call that never returns comes another function, which returns at that call's depth. */
static bool is_own_return(const struct trace *trace)
{
	const struct traced_value *sp = &trace->registers[TRACED_SP];

	if (sp->kind != TRACED_SUM)
		return false;
	return sp->base != traced[TRACED_SP].number ||
	       (sp->offset >= 0 && sp->offset > trace->highest_call);
}

/* Runs until the goal or a dead end, and queues the branches that it passes. */
static bool follow(struct tracer *tracer, struct trace *trace)
{
	const cs_insn *insn = tracer->insn;
	bool after_pop = false;

	while (trace->address != tracer->goal || tracer->goal == NO_GOAL) {
		const cs_x86_op *operand = &insn->detail->x86.operands[0];

		if (!is_first_visit(tracer, trace->address) || !decode(tracer, &trace->address))
			return false;
		if (is_return(insn, after_pop))
			return tracer->goal == NO_GOAL && is_own_return(trace);
		if (is_dead_end(insn))
			return false;
		after_pop = insn->id == X86_INS_POP;
		if (!is_jump(tracer)) {
			execute(tracer, trace);
		} else if (operand->type != X86_OP_IMM) {
			return false;
		} else if (insn->id == X86_INS_JMP) {
			trace->address = operand->imm;
		} else {
			struct trace *branch = vec_push(&tracer->branches);

			*branch = *trace;
			branch->address = operand->imm;
		}
	}
	return true;
}

static bool search(const struct elf_file *file, uint64_t start, uint64_t goal, bool after_call,
		   struct trace *trace)
{
	AUTO_TRACER struct tracer tracer = { .goal = goal };

	if (!tracer_open(&tracer, file))
		return false;
	*trace = (struct trace){ .address = start, .highest_call = after_call ? 0 : INT64_MIN };
	for (size_t i = 0; i < TRACED_REGISTERS; i++)
		trace->registers[i] = (struct traced_value){ TRACED_SUM, traced[i].number, 0 };
	while (!follow(&tracer, trace)) {
		if (!tracer.branches.len)
			return false;
		*trace = tracer.branches.items[--tracer.branches.len];
	}
	return true;
}

bool trace_to_return(const struct elf_file *file, uint64_t pc, bool after_call, struct trace *end)
{
	return search(file, pc, NO_GOAL, after_call, end);
}

bool trace_to_address(const struct elf_file *file, uint64_t start, uint64_t pc, struct trace *end)
{
	return pc != NO_GOAL && search(file, start, pc, false, end);
}

uint64_t trace_startup_bytes(const struct elf_file *file, uint64_t start)
{
	AUTO_TRACER struct tracer tracer = { 0 };
	uint64_t address = start, size = 0;

	if (!tracer_open(&tracer, file))
		return 0;
	for (int i = 0; i < MAX_STARTUP_INSTRUCTIONS && decode(&tracer, &address); i++) {
		const cs_insn *insn = tracer.insn;

		if (insn->id == X86_INS_JMP && insn->detail->x86.operands[0].type == X86_OP_REG)
			return address - start;
		if (is_dead_end(insn) || is_jump(&tracer))
			break;
		if (insn->id == X86_INS_CALL && !size)
			size = address - start;
	}
	return size;
}
