/* Turns a copy of a thread's registers and stack into its calls. */
#pragma once

#include "binary/address_space.h"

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
};

enum unwind_end {
	UNWIND_WHOLE, /* it reached the thread's entry */
	UNWIND_CUT,   /* the copy, or `capacity`, ran out */
	UNWIND_LOST,  /* no rule led further */
};

/*
 * Writes the frames, innermost first, and at least one. A caller's address lies inside its call
 * instruction, one byte before the return address, so that it can be looked up as it is.
 */
enum unwind_end unwind(const struct address_space *space, const struct snapshot *snapshot,
		       struct code_location *frames, size_t capacity, size_t *count);
