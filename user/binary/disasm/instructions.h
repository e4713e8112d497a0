/* Machine code, reduced to what a choice of probe sites needs. */
#pragma once

#include "binary/elf/file.h"

#define LONGEST_INSTRUCTION_BYTES 15

enum flow {
	FLOW_ON, /* to the next instruction, which is also where a call comes back to */
	FLOW_RETURN,
	FLOW_JUMP,
	FLOW_BRANCH,   /* a conditional jump */
	FLOW_SWITCH,   /* through a table of places in the same function */
	FLOW_INDIRECT, /* any other computed jump */
};

/* Bits of instruction.changes. */
enum {
	CHANGES_ARGUMENT_1 = 1 << 0,
	CHANGES_ARGUMENT_2 = 1 << 1, /* and so on, up to the sixth */
	CHANGES_RESULT = 1 << 6,
	CHANGES_FRAME =
		1 << 7, /* the frame pointer, the link register, or sp beyond `pushed_bytes` */
	CHANGES_ANYTHING = 0xff,
};

struct instruction {
	uint64_t address;
	uint64_t target;    /* of FLOW_JUMP and FLOW_BRANCH */
	uint64_t reference; /* a fixed address that an operand names, else 0 */
	uint64_t callee;    /* of a direct call */
	uint64_t constant;  /* that it moves into a register, else 0 */
	enum flow flow;
	uint16_t pushed_bytes; /* by a subtraction from the stack pointer */
	uint8_t size, changes;
	uint8_t copies; /* the bit of the register that it moves whole into another, else 0 */
	bool is_call, is_nop, is_trap;
	bool links_frame; /* it points the frame pointer at the saved copy of its old value */
	bool is_emulated; /* under a uprobe; the others are single-stepped, at 20 times the cost */
	bool takes_address; /* it computes `reference` without touching the memory there */
	bool can_probe;	    /* the kernel can run it correctly from under a uprobe */
};

typedef VEC(struct instruction) instruction_vec;

bool instructions_supported(const struct elf_file *file);
/* Decodes from `address` on. False unless the instructions fill exactly `size` bytes. */
bool instructions_decode(const struct elf_file *file, uint64_t address, size_t size,
			 instruction_vec *instructions);
bool instruction_decode(const struct elf_file *file, uint64_t address,
			struct instruction *instruction);
