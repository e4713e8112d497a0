/* What differs between the processors whose code perfbpf reads. */
#pragma once

#include "binary/disasm/instructions.h"

#define LONGEST_IMPORT_STUB_BYTES 24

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
	/* The length of the stub that begins the code and jumps through `slot`; 0 if there is none.
	 */
	size_t (*read_stub)(struct code code, uint64_t *slot);
	/* Whether the code begins with what looks like a call. Far quicker than decoding. */
	bool (*read_call)(struct code code, struct found_call *call);
};

extern const struct instruction_set instruction_set_x86, instruction_set_arm64;

/* NULL if the file's code cannot be read. */
const struct instruction_set *instruction_set_of(const struct elf_file *file);
