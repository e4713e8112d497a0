/* An allocator's entry points, and the code that runs between them and their returns. */
#pragma once

#include "binary/allocators/plan.h"
#include "binary/disasm/bodies.h"
#include "binary/disasm/imports.h"

struct heap_entry {
	uint64_t address;
	enum heap_call call;
};

struct allocator_code {
	struct bodies bodies; /* of the entries but mmap, and of all that they jump to */
	import_vec imports;
	VEC(struct heap_entry) entries; /* no two share an address */
	const char *obstacle;
};

/* Frees are entries only with `live`. The file and the functions must outlive the result. */
void allocator_code_read(struct allocator_code *code, const struct elf_file *file,
			 const function_vec *functions, bool live);
void allocator_code_free(struct allocator_code *code);

/* The import that a jump or a call goes through, directly or by a stub; else NULL. */
const struct import *allocator_import(const struct allocator_code *code,
				      const struct instruction *instruction);
/* Whether a call ends at this instruction of `body`, with the block in the result's register. */
bool allocator_returns_at(const struct allocator_code *code, const struct body *body,
			  const struct instruction *instruction);
/* Marks the bodies in which a call to `entry` can end. Returns NULL, or why one may be missed. */
const char *allocator_mark_exits(struct allocator_code *code, uint64_t entry,
				 bool marks[BODY_LIMIT]);
