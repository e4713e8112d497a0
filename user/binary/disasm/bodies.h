/* Disassembled functions, gathered along the jumps between them. */
#pragma once

#include "binary/disasm/instructions.h"
#include "binary/elf/functions.h"

#define BODY_LIMIT 256

/* A function, a .cold part or the target of a tail call. */
struct body {
	uint64_t address, size;
	instruction_vec instructions;
};

struct bodies {
	const struct elf_file *file;
	const function_vec *functions;
	/* Code with neither symbol nor frame description, as in musl, is bounded by its flow. */
	bool may_sweep;
	struct body items[BODY_LIMIT];
	size_t count, decoded_bytes;
};

bool body_holds(const struct body *body, uint64_t address);
bool body_starts_instruction(const struct body *body, uint64_t address);

/* NULL, or the reason why a probe there might land on anything but an instruction. */
const char *bodies_add(struct bodies *bodies, uint64_t address, uint64_t size);
struct body *bodies_find(struct bodies *bodies, uint64_t address);
/* Of the function that holds `address`. False if they are unknown, or it is an import's stub. */
bool bodies_bounds(struct bodies *bodies, uint64_t address, uint64_t *start, uint64_t *size);
/* Finds the body that holds `address`, or else adds it. NULL if it is in doubt. */
struct body *bodies_follow(struct bodies *bodies, uint64_t address);
/* Whether any of their jumps lands past `first`, up to and including `last`. */
bool bodies_join(const struct bodies *bodies, uint64_t first, uint64_t last);
void bodies_free(struct bodies *bodies);
