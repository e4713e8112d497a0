#include "binary/unwind/expression.h"

#include <dwarf.h>

#define MAX_DEPTH 16
#define MAX_STEPS 256
#define BRANCH_BYTES 3

struct evaluation {
	const struct frame_state *state;
	uint64_t cfa;
	uint64_t stack[MAX_DEPTH];
	size_t depth;
	enum step_outcome outcome; /* the first failure sticks */
};

static void record(struct evaluation *run, enum step_outcome outcome)
{
	if (run->outcome == STEP_FOUND)
		run->outcome = outcome;
}

static void push(struct evaluation *run, uint64_t value)
{
	if (run->depth < MAX_DEPTH)
		run->stack[run->depth++] = value;
	else
		record(run, STEP_UNKNOWN);
}

static uint64_t peek(struct evaluation *run, uint64_t below_top)
{
	if (below_top < run->depth)
		return run->stack[run->depth - 1 - below_top];
	record(run, STEP_UNKNOWN);
	return 0;
}

static uint64_t pop(struct evaluation *run)
{
	uint64_t value = peek(run, 0);

	run->depth -= run->depth > 0;
	return value;
}

static void push_register(struct evaluation *run, uint64_t number, uint64_t offset)
{
	uint64_t value = 0;

	record(run, frame_register(run->state, number, &value));
	push(run, value + offset);
}

static void push_word(struct evaluation *run, uint64_t address)
{
	uint64_t value = 0;

	record(run, frame_read_word(run->state, address, &value));
	push(run, value);
}

static uint64_t combine(struct evaluation *run, uint8_t atom)
{
	uint64_t right = pop(run), left = pop(run);

	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		record(run, STEP_UNKNOWN);
		return 0;
	}
}

static void swap(struct evaluation *run)
{
	uint64_t top = pop(run), second = pop(run);

	push(run, top);
	push(run, second);
}

static void execute(struct evaluation *run, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(run, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(run, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(run, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(run, op->number, op->number2);
		break;
	case DW_OP_call_frame_cfa:
		push(run, run->cfa);
		break;
	case DW_OP_plus_uconst:
		push(run, pop(run) + op->number);
		break;
	case DW_OP_deref:
		push_word(run, pop(run));
		break;
	case DW_OP_dup:
		push(run, peek(run, 0));
		break;
	case DW_OP_over:
		push(run, peek(run, 1));
		break;
	case DW_OP_pick:
		push(run, peek(run, op->number));
		break;
	case DW_OP_drop:
		pop(run);
		break;
	case DW_OP_swap:
		swap(run);
		break;
	case DW_OP_neg:
		push(run, -pop(run));
		break;
	case DW_OP_not:
		push(run, ~pop(run));
		break;
	case DW_OP_nop:
		break;
	default:
		push(run, combine(run, op->atom));
	}
}

/* The index that a branch leads to; `count` if that is the end. */
static size_t branch_target(const Dwarf_Op *ops, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_BYTES + (uint64_t)(int16_t)branch->number;
	size_t index = 0;

	while (index < count && ops[index].offset != offset)
		index++;
	return index;
}

enum step_outcome expression_evaluate(const Dwarf_Op *ops, size_t count,
				      const struct frame_state *state, uint64_t cfa,
				      uint64_t *value)
{
	struct evaluation run = { .state = state, .cfa = cfa };

	if (count > MAX_STEPS)
		return STEP_UNKNOWN;
	for (size_t next = 0, steps = 0; next < count && run.outcome == STEP_FOUND; steps++) {
		const Dwarf_Op *op = &ops[next++];

		if (steps == MAX_STEPS)
			return STEP_UNKNOWN;
		if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
			execute(&run, op);
		else if (op->atom == DW_OP_skip || pop(&run))
			next = branch_target(ops, count, op);
	}
	*value = pop(&run);
	return run.outcome;
}
