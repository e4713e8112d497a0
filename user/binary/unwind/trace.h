/* Follows x86-64 code along its branches, and tracks what it does to the stack. */
#pragma once

#include "binary/elf/file.h"

#define TRACED_REGISTERS 7 /* the stack pointer, the frame pointer, and the other callee-saved */
#define TRACED_SP 0
#define TRACED_FP 1
#define TRACED_PUSHES 8

/* In terms of the registers where the trace began. */
struct traced_value {
	enum {
		TRACED_UNKNOWN,
		TRACED_SUM,
		TRACED_LOADED
	} kind;	      /* base + offset, or the word there */
	uint8_t base; /* a DWARF number */
	int64_t offset;
};

struct trace {
	uint64_t address;
	struct traced_value registers[TRACED_REGISTERS];
	struct {
		struct traced_value address, value;
	} pushes[TRACED_PUSHES]; /* of registers that had not changed */
	size_t push_count;
	int64_t highest_call; /* the stack pointer's offset there, or INT64_MIN */
};

/* The DWARF number of a traced register. */
uint8_t traced_number(size_t index);
/* The state at a return, or at a tail call. `after_call`: `pc` is a return address. */
bool trace_to_return(const struct elf_file *file, uint64_t pc, bool after_call, struct trace *end);
bool trace_to_address(const struct elf_file *file, uint64_t start, uint64_t pc, struct trace *end);
/* How many bytes from `start` hold a first call and, if no branch precedes it, a final jump. */
uint64_t trace_startup_bytes(const struct elf_file *file, uint64_t start);
