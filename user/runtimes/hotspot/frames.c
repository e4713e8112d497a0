/* The layouts and instructions are those of x86-64. */
#include "runtimes/hotspot/frames.h"

#include <string.h>

#include "bpf/vm/hotspot.h"
#include "runtimes/hotspot/code.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/vm/x86.h"

/* Of an interpreted frame, in words from its frame pointer. */
#define SENDER_SP_SLOT (-1)
#define METHOD_SLOT (-3)
#define BCP_REGISTER 13

#define MONITORENTER 0xc2
#define FIRST_INVOKE 0xb6
#define LAST_INVOKE 0xba

#define SCANNED_WORDS 64
#define FRAMES_TO_CONFIRM 3
#define PROLOGUE_BYTES 64
#define POLL_BYTES 16 /* at most, between an epilogue's `pop rbp` and its `ret` */
#define ADD_BYTES 7

/* The method of an interpreted frame, or 0 if that is not complete. */
static uint64_t interpreted_method(struct vm *vm, const struct frame_state *frame, int64_t *index)
{
	uint64_t fp = frame_fp(frame), method = frame_slot(frame, fp, METHOD_SLOT);
	uint64_t saved = frame_slot(frame, fp, HOTSPOT_BCP_SLOT);

	if (!method || fp + HOTSPOT_BCP_SLOT * WORD_BYTES < frame_sp(frame))
		return 0;
	*index = frame->interrupted ? method_index_of(vm, method, frame->registers[BCP_REGISTER])
				    : NO_BYTECODE;
	if (*index == NO_BYTECODE)
		*index = method_index_of(vm, method, saved);
	return *index != NO_BYTECODE || !saved ? method : 0;
}

/* A compiled caller's stack pointer is not next to the return address, since arguments are. */
static enum step_outcome step_interpreted(const struct frame_state *frame,
					  struct frame_state *caller)
{
	uint64_t fp = frame_fp(frame);
	enum step_outcome outcome = return_through(frame, fp + WORD_BYTES, true, caller);
	uint64_t sender_sp = frame_slot(frame, fp, SENDER_SP_SLOT);

	if (outcome == STEP_FOUND && sender_sp > fp)
		frame_set_register(caller, frame->machine->sp, sender_sp);
	return outcome;
}

/* For a frame that has made a call, and so is complete. */
static enum step_outcome step_complete(struct vm *vm, const struct frame_state *frame,
				       struct frame_state *caller)
{
	if (code_is_interpreter(vm, frame_pc(frame)))
		return step_interpreted(frame, caller);

	const struct code_place *place = code_place_at(vm, frame_pc(frame));

	if (!place)
		return STEP_UNKNOWN;
	return return_through(frame,
			      place->frame_bytes ? frame_sp(frame) + place->frame_bytes - WORD_BYTES
						 : frame_fp(frame) + WORD_BYTES,
			      true, caller);
}

static bool is_in_code_cache(const struct vm *vm, const struct frame_state *frame)
{
	return frame_pc(frame) - vm->config.hotspot.code_start < vm->config.hotspot.code_bytes;
}

/* Whether Java's frames go on from here for a while, or up to the call that entered Java. */
static bool is_confirmed(struct vm *vm, const struct frame_state *caller)
{
	const struct hotspot *hotspot = vm->state;
	struct frame_state frame = *caller, next;
	int64_t index;

	for (int i = 0; i < FRAMES_TO_CONFIRM; i++, frame = next) {
		uint64_t pc = frame_pc(&frame);

		if (pc == hotspot->call_stub_return)
			return frame_fp(&frame) >= frame_sp(&frame);
		if (code_is_interpreter(vm, pc)
			    ? !interpreted_method(vm, &frame, &index)
			    : !is_in_code_cache(vm, &frame) || !x86_follows_call(&vm->memory, pc))
			return false;

		enum step_outcome outcome = step_complete(vm, &frame, &next);

		if (outcome != STEP_FOUND)
			return outcome == STEP_PAST_COPY;
	}
	return true;
}

static bool returns_through(struct vm *vm, const struct frame_state *frame, uint64_t slot,
			    bool saved_fp, struct frame_state *caller)
{
	return slot >= frame_sp(frame) &&
	       return_through(frame, slot, saved_fp, caller) == STEP_FOUND &&
	       is_confirmed(vm, caller);
}

/* How many bytes of its frame a method has taken in its prologue, by the instructions so far. */
static uint64_t taken_in_prologue(struct vm *vm, const struct code_place *place, uint64_t pc,
				  bool *saved_fp)
{
	uint8_t code[PROLOGUE_BYTES];
	size_t size = pc - place->entry;

	*saved_fp = false;
	if (pc <= place->entry || size > sizeof(code) ||
	    !memory_get(&vm->memory, place->entry, code, size))
		return 0;
	*saved_fp = memmem(code, size, X86_PUSH_AND_LINK, strlen(X86_PUSH_AND_LINK));
	if (memmem(code, size, X86_SUB_RSP_BYTE, strlen(X86_SUB_RSP_BYTE)) ||
	    memmem(code, size, X86_SUB_RSP_INT, strlen(X86_SUB_RSP_INT)))
		return place->frame_bytes - WORD_BYTES;
	return *saved_fp || code[size - 1] == X86_PUSH_RBP ? WORD_BYTES : 0;
}

/* An epilogue is `add rsp`, `pop rbp`, a poll for safepoints, and `ret`. */
static uint64_t left_in_epilogue(struct vm *vm, const struct code_place *place, uint64_t pc)
{
	uint8_t code[ADD_BYTES + 2 * POLL_BYTES + 1];
	const size_t here = ADD_BYTES + POLL_BYTES;

	memory_get(&vm->memory, pc - here, code, sizeof(code));
	if (code[here] == X86_POP_RBP)
		return WORD_BYTES;
	if (code[here] == X86_RET)
		return 0;
	for (size_t pop = here - 1; pop >= ADD_BYTES && code[pop] != X86_RET; pop--)
		if (code[pop] == X86_POP_RBP &&
		    (!memcmp(code + pop - 4, X86_ADD_RSP_BYTE, strlen(X86_ADD_RSP_BYTE)) ||
		     !memcmp(code + pop - ADD_BYTES, X86_ADD_RSP_INT, strlen(X86_ADD_RSP_INT))) &&
		    memchr(code + here, X86_RET, POLL_BYTES))
			return 0;
	return place->frame_bytes - WORD_BYTES;
}

/* It can be anywhere: with half a frame, or in a stub that has none. Every guess is confirmed. */
static bool step_interrupted(struct vm *vm, const struct frame_state *frame,
			     struct frame_state *caller)
{
	uint64_t pc = frame_pc(frame), sp = frame_sp(frame);
	const struct code_place *place = code_place_at(vm, pc);

	if (code_is_interpreter(vm, pc)) {
		if (step_interpreted(frame, caller) == STEP_FOUND && is_confirmed(vm, caller))
			return true;
	} else if (place && place->is_method && place->frame_bytes) {
		bool saved_fp, in_prologue = pc < place->frame_complete;
		uint64_t bytes = in_prologue ? taken_in_prologue(vm, place, pc, &saved_fp)
					     : left_in_epilogue(vm, place, pc);

		if (returns_through(vm, frame, sp + bytes, in_prologue ? saved_fp : bytes > 0,
				    caller))
			return true;
	} else if (returns_through(vm, frame, sp, false, caller) ||
		   returns_through(vm, frame, frame_fp(frame) + WORD_BYTES, true, caller)) {
		return true;
	}
	for (uint64_t slot = sp; slot < sp + SCANNED_WORDS * WORD_BYTES; slot += WORD_BYTES)
		if (returns_through(vm, frame, slot, false, caller) ||
		    (slot > sp && returns_through(vm, frame, slot, true, caller)))
			return true;
	return false;
}

enum step_outcome hotspot_step_frame(struct vm *vm, const struct vm_stack *walked,
				     const struct frame_state *frame, struct frame_state *caller)
{
	(void)walked;
	if (!is_in_code_cache(vm, frame))
		return STEP_UNKNOWN;
	if (frame->interrupted && step_interrupted(vm, frame, caller))
		return STEP_FOUND;
	return step_complete(vm, frame, caller);
}

/* The interpreter moves past a monitorenter before it tries the lock. */
static bool waits_to_enter(struct vm *vm, const struct frame_state *frame)
{
	uint64_t next = frame_slot(frame, frame_fp(frame), HOTSPOT_BCP_SLOT);
	uint8_t bytecode = memory_u8(&vm->memory, next);

	return !frame->interrupted && memory_u8(&vm->memory, next - 1) == MONITORENTER &&
	       (bytecode < FIRST_INVOKE || bytecode > LAST_INVOKE);
}

size_t hotspot_name_frame(struct vm *vm, const struct vm_stack *walked,
			  const struct frame_state *frame, struct vm_name *names)
{
	int64_t index;

	(void)walked;
	if (!is_in_code_cache(vm, frame))
		return 0;
	if (code_is_interpreter(vm, frame_pc(frame))) {
		uint64_t method = interpreted_method(vm, frame, &index);

		if (method && index > 0 && waits_to_enter(vm, frame))
			index--;
		names[0] = method ? method_name(vm, method, index) : (struct vm_name){ 0 };
		if (!names[0].function && !frame->interrupted)
			names[0] = vm_unknown(vm);
		return names[0].function != NULL;
	}

	const struct code_place *place = code_place_at(vm, frame_pc(frame));

	if (!place || !place->name_count)
		return 0;
	memcpy(names, place->names, place->name_count * sizeof(*names));
	return place->name_count;
}
