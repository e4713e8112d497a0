#include "runtimes/v8/frames.h"

#include <string.h>

#include "runtimes/v8/code.h"
#include "runtimes/v8/objects.h"
#include "runtimes/v8/positions.h"
#include "runtimes/vm/x86.h"

#define SCANNED_WORDS 16
#define OFFSET_REGISTER 9
#define BYTECODE_REGISTER 12

enum code_kind {
	CODE_OTHER,
	CODE_BUILTIN, /* also the interpreter */
	CODE_COMPILED,
};

static enum code_kind kind_of(const struct vm *vm, uint64_t address)
{
	const struct vm_symbol *builtins = ((const struct v8 *)vm->state)->builtins;
	struct code_location location;

	if (!address_space_locate(vm->code, address, &location))
		return CODE_OTHER;
	if (!location.module)
		return CODE_COMPILED;
	return location.module == vm->image->module &&
			       location.address - builtins->address < builtins->size
		       ? CODE_BUILTIN
		       : CODE_OTHER;
}

static uint64_t instruction_of(const struct frame_state *frame)
{
	return frame_pc(frame) - !frame->interrupted;
}

static const struct compiled *compiled_of(struct vm *vm, const struct frame_state *frame)
{
	uint64_t address = instruction_of(frame);

	return kind_of(vm, address) == CODE_COMPILED ? compiled_at(vm, address) : NULL;
}

/* 0 unless the frame has grown that far. */
static uint64_t own_slot(const struct frame_state *frame, int slot)
{
	uint64_t fp = frame_fp(frame);

	return fp + (uint64_t)slot * WORD_BYTES >= frame_sp(frame) ? frame_slot(frame, fp, slot)
								   : 0;
}

static bool is_function_frame(const struct frame_state *frame)
{
	return v8_is_object(own_slot(frame, V8_CONTEXT_SLOT)) &&
	       v8_is_object(own_slot(frame, V8_FUNCTION_SLOT));
}

/*
 * The kernel side misses a frame if a library has the frame pointer's register in use. The closure
 * may have moved since, so it counts only if it has the frame's bytecode, or code made from that.
 */
static uint64_t shared_of(struct vm *vm, const struct vm_stack *walked,
			  const struct frame_state *frame)
{
	const struct v8_layout *at = v8_layout(vm);
	uint64_t bytecode = own_slot(frame, V8_BYTECODE_SLOT);

	if (!is_function_frame(frame))
		return 0;
	for (size_t i = 0; walked && i < walked->count && i < VM_FRAMES; i++)
		if (walked->frames[i].words[1] == frame_fp(frame))
			return walked->frames[i].words[0];

	uint64_t shared = v8_field(vm, own_slot(frame, V8_FUNCTION_SLOT), at->function_shared);
	uint64_t data = v8_field(vm, shared, sizeof(uint64_t));

	return bytecode && (data == bytecode || v8_field(vm, data, sizeof(uint64_t)) == bytecode ||
			    v8_field(vm, data, 2 * sizeof(uint64_t)) == bytecode)
		       ? shared
		       : 0;
}

/*
 * Most builtins make no frame, and a function has none at its very start and end. Returns where the
 * return address then is, or 0 if the frame pointer is this code's own.
 */
static uint64_t frameless_slot(struct vm *vm, const struct vm_stack *walked,
			       const struct frame_state *frame)
{
	uint64_t sp = frame_sp(frame), fp = frame_fp(frame);

	if (!frame->interrupted)
		return 0;

	const struct compiled *compiled = compiled_of(vm, frame);

	if (compiled && compiled->shared && compiled->shared == shared_of(vm, walked, frame))
		return 0;
	if (compiled && compiled->bytecode &&
	    compiled->bytecode == own_slot(frame, V8_BYTECODE_SLOT))
		return 0;
	for (uint64_t slot = sp; slot < fp && slot < sp + SCANNED_WORDS * WORD_BYTES;
	     slot += WORD_BYTES) {
		uint64_t word = frame_slot(frame, slot, 0);

		if (kind_of(vm, word) != CODE_OTHER && x86_follows_call(&vm->memory, word))
			return slot;
	}
	return 0;
}

enum step_outcome v8_step_frame(struct vm *vm, const struct vm_stack *walked,
				const struct frame_state *frame, struct frame_state *caller)
{
	if (kind_of(vm, instruction_of(frame)) == CODE_OTHER)
		return STEP_UNKNOWN;

	uint64_t slot = frameless_slot(vm, walked, frame);

	return return_through(frame, slot ?: frame_fp(frame) + WORD_BYTES, !slot, caller);
}

/* The offset that a frame saves counts from the pointer to its bytecode array. */
static int64_t interpreted_position(struct vm *vm, const struct frame_state *frame)
{
	const struct v8_layout *at = v8_layout(vm);
	uint64_t bytecode = own_slot(frame, V8_BYTECODE_SLOT);

	if (v8_type(vm, bytecode) != at->bytecode_type)
		return NO_POSITION;

	/* The innermost frame has its offset in a register, and saves it only before a call. */
	const uint64_t *registers = frame->snapshot->registers;
	uint64_t live = registers[OFFSET_REGISTER] + V8_HEAP_TAG - at->bytecode_data;

	if (registers[frame->machine->fp] == frame_fp(frame) &&
	    registers[BYTECODE_REGISTER] == bytecode &&
	    live < (uint32_t)v8_number(v8_field(vm, bytecode, at->array_length)))
		return position_in_bytecode(vm, bytecode, (int64_t)live);
	return position_in_bytecode(vm, bytecode,
				    v8_number(own_slot(frame, V8_OFFSET_SLOT)) + V8_HEAP_TAG -
					    at->bytecode_data);
}

size_t v8_name_frame(struct vm *vm, const struct vm_stack *walked, const struct frame_state *frame,
		     struct vm_name *names)
{
	if (kind_of(vm, instruction_of(frame)) == CODE_OTHER)
		return 0;

	bool frameless = frameless_slot(vm, walked, frame);
	const struct compiled *compiled = compiled_of(vm, frame);

	if (compiled && compiled->name_count) {
		memcpy(names, compiled->names, compiled->name_count * sizeof(*names));
		return compiled->name_count;
	}
	if (frameless || !is_function_frame(frame))
		return 0;

	int64_t position = compiled ? compiled->position : interpreted_position(vm, frame);

	names[0] = function_name(vm, shared_of(vm, walked, frame), position);
	if (!names[0].function && compiled && compiled->bytecode)
		names[0] = vm_unknown(vm);
	return names[0].function != NULL;
}
