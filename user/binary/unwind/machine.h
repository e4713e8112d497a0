/* What unwinding must know of each processor, and the state of a thread in one frame. */
#pragma once

#include "binary/unwind/unwind.h"

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

/* Registers go by their DWARF numbers. */
struct machine {
	uint16_t id;
	uint8_t word_bytes;
	uint8_t pc, sp, fp;
	uint8_t return_address; /* the link register, or the pc if a call pushes it */
	uint64_t callee_saved;
	uint64_t address_mask; /* clears the bits of pointer authentication */
};

struct frame_state {
	const struct machine *machine;
	const struct snapshot *snapshot;
	uint64_t registers[SNAPSHOT_REGISTERS];
	uint64_t known;	  /* a bit for each register */
	bool interrupted; /* the pc is the next instruction to run, not a return address */
};

enum outcome {
	OUTCOME_FOUND,
	OUTCOME_PAST_COPY, /* it needs memory above the copied pages */
	OUTCOME_UNKNOWN,
};

/* NULL if it is not supported. */
const struct machine *machine_find(uint16_t id);

enum outcome frame_register(const struct frame_state *state, uint64_t number, uint64_t *value);
void frame_set_register(struct frame_state *state, unsigned int number, uint64_t value);
enum outcome frame_read_word(const struct frame_state *state, uint64_t address, uint64_t *value);
