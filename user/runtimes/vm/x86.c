#include "runtimes/vm/x86.h"

#include "binary/unwind/stubs.h"

static uint64_t register_or_zero(const struct frame_state *frame, uint8_t number)
{
	return frame->known & REGISTER_BIT(number) ? frame->registers[number] : 0;
}

uint64_t frame_pc(const struct frame_state *frame)
{
	return register_or_zero(frame, frame->machine->pc);
}

uint64_t frame_sp(const struct frame_state *frame)
{
	return register_or_zero(frame, frame->machine->sp);
}

uint64_t frame_fp(const struct frame_state *frame)
{
	return register_or_zero(frame, frame->machine->fp);
}

uint64_t frame_slot(const struct frame_state *frame, uint64_t address, int slot)
{
	uint64_t word;

	return frame_read_word(frame, address + (uint64_t)slot * WORD_BYTES, &word) == STEP_FOUND
		       ? word
		       : 0;
}

enum step_outcome return_through(const struct frame_state *frame, uint64_t slot, bool saved_fp,
				 struct frame_state *caller)
{
	const struct machine *machine = frame->machine;
	uint64_t pc, fp = saved_fp ? frame_slot(frame, slot, -1) : frame_fp(frame);
	enum step_outcome outcome = frame_read_word(frame, slot, &pc);

	if (outcome != STEP_FOUND)
		return outcome;
	*caller = (struct frame_state){ .machine = machine, .snapshot = frame->snapshot };
	frame_set_register(caller, machine->pc, pc);
	frame_set_register(caller, machine->sp, slot + WORD_BYTES);
	frame_set_register(caller, machine->fp, fp);
	return STEP_FOUND;
}

bool x86_follows_call(struct vm_memory *memory, uint64_t address)
{
	uint8_t code[LONGEST_CALL_BYTES];

	return memory_get(memory, address - sizeof(code), code, sizeof(code)) &&
	       stub_ends_in_x86_call(code);
}
