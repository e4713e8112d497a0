/*
 * Maglev's code has no table of positions. But it is full of checks and calls, each with an exit
 * that deoptimizes, and its relocation records have the position of every exit.
 */
#pragma once

#include "runtimes/v8/positions.h"

struct checked_code {
	uint64_t start;	      /* of its instructions */
	uint64_t relocations; /* a byte array */
	int64_t exits_offset;
	int64_t check_count, call_count; /* of the exits, in this order */
};

/*
 * The positions of the last check before `offset` and of the first after, or twice that of the call
 * that ends there. False without both.
 */
bool checks_around(struct vm *vm, const struct checked_code *code, int64_t offset,
		   struct position around[2]);
