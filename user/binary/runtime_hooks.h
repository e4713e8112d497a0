/* What the reading of a file needs to know of language runtimes. The caller supplies it. */
#pragma once

#include "binary/elf/file.h"

#define MAX_INLINE_DEPTH 32

/* The texts belong to whatever gave the frame, until it is freed. */
struct source_frame {
	const char *function; /* demangled */
	const char *file;     /* NULL if unknown */
	int line;	      /* 0 if unknown */
};

struct table_frame {
	uint32_t size;	     /* from the stack pointer at this address up to the return address */
	bool is_entry;	     /* nothing calls it */
	bool switches_stack; /* it sets the stack pointer, so `size` may not lead to its caller */
};

/* A runtime's own table of the functions in a file. It prevails over symbols, DWARF and CFI. */
struct code_table {
	/* Fills at most MAX_INLINE_DEPTH frames, innermost first. 0 if it lacks the address. */
	size_t (*names)(struct code_table *table, uint64_t address, struct source_frame *frames);
	bool (*frame)(struct code_table *table, uint64_t address, struct table_frame *frame);
	void (*free)(struct code_table *table);
};

struct runtime_hooks {
	/* NULL if the file has none, or a damaged one. */
	struct code_table *(*read_code_table)(const struct elf_file *file);
	/* The name of a runtime in the file that keeps a heap of its own, or NULL. */
	const char *(*own_heap)(const struct elf_file *file);
	/* Of a symbol, or of a demangled name. */
	bool (*is_allocation_wrapper)(const char *name);
};
