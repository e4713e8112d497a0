/* How to get from a frame to its caller. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/module.h"
#include "binary/unwind/machine.h"

/* The canonical frame address, which is the caller's stack pointer, as a base. */
#define BASE_CFA SNAPSHOT_REGISTERS
/* As a base, it says that the value is lost. */
#define BASE_UNKNOWN (BASE_CFA + 1)

/* An expression if there are `ops`, else `base` + `offset`. */
struct value_rule {
	uint8_t target; /* the caller's register that it gives */
	uint8_t base;
	bool in_memory; /* the result is the address of the value */
	uint32_t op_count;
	const Dwarf_Op *ops;
	uint64_t offset;
};

enum rule_kind {
	RULE_NONE,
	RULE_ENTRY,	   /* nothing calls this code */
	RULE_CALL,	   /* from call frame information */
	RULE_SIGNAL,	   /* the frame above was interrupted, and made no call */
	RULE_DERIVED,	   /* from the instructions; it holds only if it leads to a call */
	RULE_CLONE,	   /* derived, just after clone(): an entry in the child */
	RULE_TABLE,	   /* from a runtime's code table */
	RULE_STACK_SWITCH, /* the same, but the caller may be on another stack */
};

/* Registers that are not listed keep their value if the callee must preserve them. */
struct frame_rule {
	enum rule_kind kind;
	bool follows_call; /* of a return address: a call ends there, or the code cannot tell */
	struct value_rule cfa;
	size_t count;
	struct value_rule saved[SNAPSHOT_REGISTERS];
};

static inline void rule_add_saved(struct frame_rule *rule, uint8_t target, uint8_t base,
				  int64_t offset)
{
	rule->saved[rule->count++] = (struct value_rule){
		.target = target, .base = base, .in_memory = true, .offset = (uint64_t)offset
	};
}
