/* What unwinding must know of each processor, and the state of a thread in one frame. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WORD_BYTES 8 /* of the machines whose instructions are traced */
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define SNAPSHOT_PAGE_BYTES 4096
#define SNAPSHOT_REGISTERS 33

struct snapshot {
	uint16_t machine; /* EM_X86_64, EM_386 or EM_AARCH64 */
	/* By the machine's DWARF numbers. The pc is 16 on x86-64, 8 on i386 and 32 on arm64. */
	uint64_t registers[SNAPSHOT_REGISTERS];
	/* The readable pages of the stack, from the one that holds the red zone upwards. */
	size_t page_count;
	const uint64_t *page_addresses; /* ascending, with gaps where a page was never touched */
	const uint8_t *pages;
	bool cut; /* the stack may go on above the last page */
	/* What the kernel found by following frame pointers: the pc, then return addresses. */
	size_t chain_length;
	const uint64_t *chain;
	/* If `pages` are not of the thread's own stack, the top pages of that follow them. */
	size_t own_count;
	uint64_t own_base;
};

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

enum step_outcome {
	STEP_FOUND,
	STEP_PAST_COPY, /* it needs memory above the copied pages */
	STEP_UNKNOWN,
};

/* NULL if it is not supported. */
const struct machine *machine_find(uint16_t id);

enum step_outcome frame_register(const struct frame_state *state, uint64_t number, uint64_t *value);
void frame_set_register(struct frame_state *state, unsigned int number, uint64_t value);
enum step_outcome frame_read_word(const struct frame_state *state, uint64_t address,
				  uint64_t *value);
