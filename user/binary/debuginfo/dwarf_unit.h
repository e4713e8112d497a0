/* The functions and inlined calls of one compilation unit, from one pass over its entries. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/file.h"
#include "binary/elf/range_index.h"

#define NO_PARENT SIZE_MAX

/* What a module's DWARF may still cost. Past it, addresses are named by symbols alone. */
struct work_limit {
	const struct elf_file *code; /* ranges outside its code are those of discarded functions */
	size_t records;
	uint64_t deadline_ns; /* on the thread's CPU clock */
	unsigned int steps;
};

/* A function, or a call that was inlined into its parent. */
struct code_scope {
	void *entry; /* Dwarf_Die.addr */
	size_t parent;
	char *name; /* NULL until it is needed */
};

/* A namespace, type or function that qualifies the names declared in it. */
struct name_scope {
	const void *entry, *last_entry;
	size_t parent;
};

struct dwarf_unit {
	Dwarf_Die root;
	VEC(struct code_scope) code_scopes;
	VEC(struct name_scope) name_scopes; /* in the order of the file */
	range_index ranges;		    /* of code_scopes */
};

/* Accounts for one step of work. False once the limit is reached. */
bool work_limit_step(struct work_limit *limit);
/* The same, for a step that keeps a record in memory. */
bool work_limit_record(struct work_limit *limit);
/* False for the addresses that a linker gives to the functions that it discards. */
bool is_live_code(const struct work_limit *limit, uint64_t address);
/* Adds the entry's address ranges, and says whether there were any. */
bool dwarf_add_ranges(Dwarf_Die *entry, range_index *ranges, size_t item, struct work_limit *limit);

/* `unit` is all zeroes but for its root. */
void dwarf_unit_index(struct dwarf_unit *unit, struct work_limit *limit);
Dwarf_Die dwarf_unit_entry(const struct dwarf_unit *unit, const void *entry);
/* The innermost name scope around an entry, or NO_PARENT. */
size_t dwarf_unit_scope_around(const struct dwarf_unit *unit, const void *entry);
void dwarf_unit_free(struct dwarf_unit *unit);
