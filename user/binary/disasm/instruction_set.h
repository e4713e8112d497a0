/* Machine code, reduced to what a choice of probe sites needs, and each processor's decoder. */
#pragma once

#include "binary/elf/file.h"

#define LONGEST_INSTRUCTION_BYTES 15
#define LONGEST_IMPORT_STUB_BYTES 24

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
	CHANGES_FRAME = 1 << 7, /* the frame pointer, the link register, or sp but by a push */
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

/* Bytes of a file, and their link-time address. */
struct code {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
};

struct found_call {
	uint64_t return_address;
	uint64_t target; /* the callee, or with `by_slot` where its address is kept */
	bool by_slot;
};

struct instruction_set {
	uint16_t machine;
	uint8_t alignment;
	uint8_t result; /* the bit of instruction.changes for the register with a call's result */
	uint8_t breakpoint[4]; /* the `alignment` bytes that a uprobe writes */
	uint32_t jump_slot, global_data, resolved_slot; /* types of relocation */
	/* False unless the instructions fill the code exactly. */
	bool (*decode)(const struct elf_file *file, struct code code,
		       instruction_vec *instructions);
	/* The length of the stub that begins the code and jumps through `slot`, or 0. */
	size_t (*read_stub)(struct code code, uint64_t *slot);
	/* Whether the code begins with what looks like a call. Far quicker than decoding. */
	bool (*read_call)(struct code code, struct found_call *call);
	/* As quick: the length of a call of any kind, also a computed one, or 0. */
	size_t (*call_size)(struct code code);
};

extern const struct instruction_set instruction_set_x86, instruction_set_arm64;
