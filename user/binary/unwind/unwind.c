#include "binary/unwind/unwind.h"

#include "binary/unwind/expression.h"
#include "binary/unwind/rules.h"

#define X86_RAX 0

struct frame {
	struct frame_state state;
	struct code_location location;
	bool is_mapped;
	struct frame_rule rule;
};

struct walk {
	const struct address_space *space;
	const struct unwind_guide *guide;
	struct code_location *frames;
	size_t capacity, count;
};

static void locate(const struct walk *walk, struct frame *frame)
{
	const struct frame_state *state = &frame->state;
	uint64_t address = state->registers[state->machine->pc] - !state->interrupted;

	frame->is_mapped = address_space_locate(walk->space, address, &frame->location);
	unwind_rule_find(state->machine, &frame->location, state->interrupted, &frame->rule);
}

/* The kernel and some runtimes make up return addresses, which follow no call. */
static bool is_return_site(const struct frame *frame)
{
	return frame->is_mapped &&
	       (frame->rule.follows_call || frame->rule.kind == RULE_SIGNAL ||
		frame->rule.kind == RULE_ENTRY || frame->rule.kind == RULE_TABLE);
}

static bool is_entry(const struct frame *frame)
{
	const struct frame_state *state = &frame->state;
	uint64_t value;

	if (frame->rule.kind == RULE_CLONE)
		return frame_register(state, X86_RAX, &value) == STEP_FOUND && !value;
	/* A runtime clears the frame pointer when it leaves a task for its scheduler's stack. */
	if (frame->rule.kind == RULE_STACK_SWITCH)
		return frame_register(state, state->machine->fp, &value) == STEP_FOUND && !value;
	return frame->rule.kind == RULE_ENTRY;
}

static enum step_outcome evaluate(const struct value_rule *rule, const struct frame_state *state,
				  uint64_t cfa, uint64_t *value)
{
	enum step_outcome outcome = STEP_FOUND;

	*value = cfa;
	if (rule->ops)
		outcome = expression_evaluate(rule->ops, rule->op_count, state, cfa, value);
	else if (rule->base != BASE_CFA)
		outcome = frame_register(state, rule->base, value);
	*value += rule->offset;
	if (outcome == STEP_FOUND && rule->in_memory)
		return frame_read_word(state, *value, value);
	return outcome;
}

/* A code table does not say whether the frame pointer is saved yet; if so, it points at its slot.
 */
static void restore_frame_pointer(const struct frame_state *state, uint64_t cfa,
				  struct frame_state *caller)
{
	const struct machine *machine = state->machine;
	uint64_t fp;

	if (frame_register(state, machine->fp, &fp) == STEP_FOUND &&
	    fp == cfa - 2 * (uint64_t)machine->word_bytes &&
	    frame_read_word(state, fp, &fp) == STEP_FOUND)
		frame_set_register(caller, machine->fp, fp);
}

static enum step_outcome apply(const struct frame_rule *rule, const struct frame_state *state,
			       struct frame_state *caller)
{
	const struct machine *machine = state->machine;
	uint8_t pc_source = rule->kind == RULE_SIGNAL ? machine->pc : machine->return_address;
	uint64_t cfa, value;
	enum step_outcome outcome = evaluate(&rule->cfa, state, 0, &cfa);

	if (outcome != STEP_FOUND)
		return outcome;
	*caller = *state;
	caller->interrupted = rule->kind == RULE_SIGNAL;
	caller->known &= machine->callee_saved |
			 (state->interrupted ? REGISTER_BIT(machine->return_address) : 0);
	caller->known &= ~REGISTER_BIT(machine->pc);
	frame_set_register(caller, machine->sp, cfa);
	for (const struct value_rule *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		outcome = evaluate(saved, state, cfa, &value);
		if (outcome == STEP_FOUND)
			frame_set_register(caller, saved->target, value);
		else if (saved->target == pc_source || saved->target == machine->sp)
			return outcome;
		else
			caller->known &= ~REGISTER_BIT(saved->target);
	}
	if (rule->kind == RULE_TABLE && machine->id == EM_X86_64)
		restore_frame_pointer(state, cfa, caller);
	outcome = frame_register(caller, pc_source, &value);
	if (outcome == STEP_FOUND)
		frame_set_register(caller, machine->pc, value & machine->address_mask);
	return outcome;
}

/* A signal may change stacks, and an interrupted function may have nothing on the stack yet. */
static bool moves_outwards(const struct frame_state *state, const struct frame_state *caller)
{
	uint64_t from = state->registers[state->machine->sp];
	uint64_t to = caller->registers[state->machine->sp];

	const struct snapshot *snapshot = state->snapshot;
	uint64_t own_bytes = snapshot->own_count * SNAPSHOT_PAGE_BYTES;
	bool comes_home =
		to - snapshot->own_base < own_bytes && from - snapshot->own_base >= own_bytes;

	return to > from || comes_home || caller->interrupted || (to == from && state->interrupted);
}

static enum step_outcome step(const struct walk *walk, const struct frame_rule *rule,
			      const struct frame *frame, struct frame *caller)
{
	enum step_outcome outcome = apply(rule, &frame->state, &caller->state);

	if (outcome != STEP_FOUND)
		return outcome;
	if (!moves_outwards(&frame->state, &caller->state))
		return STEP_UNKNOWN;
	locate(walk, caller);
	if (rule->kind == RULE_DERIVED || rule->kind == RULE_CLONE)
		return is_return_site(caller) ? STEP_FOUND : STEP_UNKNOWN;
	return caller->is_mapped ? STEP_FOUND : STEP_UNKNOWN;
}

static enum step_outcome step_by_frame_pointer(const struct walk *walk, const struct frame *frame,
					       struct frame *caller)
{
	const struct machine *machine = frame->state.machine;
	struct frame_rule rule = {
		.kind = RULE_DERIVED,
		.cfa = { .base = machine->fp, .offset = 2 * (uint64_t)machine->word_bytes },
	};
	enum step_outcome outcome;

	rule_add_saved(&rule, machine->fp, machine->fp, 0);
	rule_add_saved(&rule, machine->return_address, machine->fp, machine->word_bytes);
	outcome = step(walk, &rule, frame, caller);
	/* Nothing tells where this frame saved the other registers. */
	if (outcome == STEP_FOUND)
		caller->state.known &= ~machine->callee_saved | REGISTER_BIT(machine->fp);
	return outcome;
}

static enum step_outcome find_caller(const struct walk *walk, const struct frame *frame,
				     struct frame *caller)
{
	const struct unwind_guide *guide = walk->guide;
	enum rule_kind kind = frame->rule.kind;
	enum step_outcome guided =
		guide && guide->step ? guide->step(guide->context, &frame->state, &caller->state)
				     : STEP_UNKNOWN;

	if (guided == STEP_PAST_COPY)
		return guided;
	if (guided == STEP_FOUND && moves_outwards(&frame->state, &caller->state)) {
		locate(walk, caller);
		if (caller->is_mapped)
			return guided;
	}
	if (kind != RULE_NONE && kind != RULE_STACK_SWITCH) {
		enum step_outcome outcome = step(walk, &frame->rule, frame, caller);

		if (outcome != STEP_UNKNOWN || kind != RULE_DERIVED)
			return outcome;
	}
	return step_by_frame_pointer(walk, frame, caller);
}

/* Whether the frame pointer leads to this frame's caller, as far as anything tells. */
static bool keeps_frame_pointer(const struct frame *frame)
{
	const struct frame_rule *rule = &frame->rule;

	if (rule->kind == RULE_NONE || rule->kind == RULE_TABLE || rule->kind == RULE_STACK_SWITCH)
		return true;
	return rule->kind != RULE_SIGNAL && !rule->cfa.ops &&
	       rule->cfa.base == frame->state.machine->fp;
}

/* Retraces the kernel's walk up to this frame. Returns its caller's index in the chain, or 0. */
static size_t place_in_chain(const struct frame_state *state)
{
	const struct snapshot *snapshot = state->snapshot;
	uint64_t link = snapshot->registers[state->machine->fp], fp;

	if (frame_register(state, state->machine->fp, &fp) != STEP_FOUND)
		return 0;
	for (size_t i = 1; i < snapshot->chain_length; i++) {
		if (link == fp)
			return i;
		if (frame_read_word(state, link, &link) != STEP_FOUND)
			break;
	}
	return 0;
}

static void add_frame(struct walk *walk, const struct frame *frame)
{
	if (walk->guide)
		walk->guide->states[walk->count] = frame->state;
	walk->frames[walk->count++] = frame->location;
}

/* Goes on where the copy cannot. Returns `end` if the chain adds nothing. */
static enum unwind_end follow_chain(struct walk *walk, struct frame *frame, enum unwind_end end)
{
	struct frame_state *state = &frame->state;
	const struct snapshot *snapshot = state->snapshot;

	for (size_t i = place_in_chain(state);
	     i && i < snapshot->chain_length && keeps_frame_pointer(frame); i++) {
		state->interrupted = false;
		state->known = 0;
		frame_set_register(state, state->machine->pc,
				   snapshot->chain[i] & state->machine->address_mask);
		locate(walk, frame);
		if (!is_return_site(frame))
			break;
		if (walk->count == walk->capacity)
			return UNWIND_CUT;
		add_frame(walk, frame);
		if (frame->rule.kind == RULE_ENTRY)
			return UNWIND_WHOLE;
		if (i + 1 == snapshot->chain_length && keeps_frame_pointer(frame))
			return UNWIND_CUT;
	}
	return end;
}

static enum unwind_end walk_stack(struct walk *walk, const struct frame_state *innermost)
{
	struct frame pair[2], *frame = &pair[0];

	frame->state = *innermost;
	locate(walk, frame);
	while (walk->count < walk->capacity) {
		struct frame *caller = &pair[frame == &pair[0]];
		enum step_outcome outcome;

		add_frame(walk, frame);
		if (is_entry(frame))
			return UNWIND_WHOLE;
		outcome = find_caller(walk, frame, caller);
		if (outcome != STEP_FOUND)
			return follow_chain(walk, frame,
					    outcome == STEP_PAST_COPY ? UNWIND_CUT : UNWIND_LOST);
		frame = caller;
	}
	return UNWIND_CUT;
}

enum unwind_end unwind(const struct address_space *space, const struct snapshot *snapshot,
		       const struct unwind_guide *guide, struct code_location *frames,
		       size_t capacity, size_t *count)
{
	struct walk walk = { space, guide, frames, capacity, 0 };
	struct frame_state state = { .machine = machine_find(snapshot->machine),
				     .snapshot = snapshot,
				     .interrupted = true };
	enum unwind_end end = UNWIND_LOST;

	if (state.machine) {
		for (unsigned int number = 0; number <= state.machine->pc; number++)
			frame_set_register(&state, number, snapshot->registers[number]);
		end = walk_stack(&walk, &state);
	} else if (capacity) {
		address_space_locate(space, snapshot->chain_length ? snapshot->chain[0] : 0,
				     &frames[walk.count++]);
	}
	*count = walk.count;
	return end;
}
