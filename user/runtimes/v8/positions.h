/* V8's tables from instructions, and from bytecodes, to places in a script. */
#pragma once

#include "runtimes/v8/functions.h"

struct position {
	int64_t offset;	  /* into the script, or NO_POSITION */
	int64_t inlining; /* the index of the call that was inlined here, or -1 */
};

struct position position_decode(uint64_t packed);
/* That of the last entry at or before `offset`. */
struct position position_in_table(struct vm *vm, uint64_t array, int64_t offset);
/* V8 makes a function's table only when it first needs one. */
int64_t position_in_bytecode(struct vm *vm, uint64_t bytecode, int64_t offset);
/* The bytecode that an instruction of the baseline compiler's is for, or -1. */
int64_t bytecode_of_baseline(struct vm *vm, uint64_t bytecode, uint64_t array, int64_t offset);
