/* The line table of one compilation unit. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/debuginfo/dwarf_unit.h"

struct line_row {
	uint64_t address;
	uint32_t file, line;
};

struct line_file {
	const char *name;
	uint64_t folder;
	char *path; /* NULL until it is needed */
};

typedef VEC(struct line_file) line_file_vec;

struct line_sequence {
	size_t first_row, end_row;
};

struct line_table {
	const char *compile_folder;
	line_file_vec folders, files;
	VEC(struct line_row) rows;
	VEC(struct line_sequence) sequences;
	range_index ranges; /* of sequences */
};

/* Each may be NULL. */
struct line_sections {
	const Elf_Data *lines, *line_strings, *strings;
};

/* `table` is all zeroes. Of a damaged table, the whole sequences before the damage are kept. */
void line_table_read(struct line_table *table, Dwarf_Die *unit, const char *compile_folder,
		     const struct line_sections *sections, struct work_limit *limit);
const struct line_row *line_table_row(const struct line_table *table, uint64_t address);
/* NULL if there is no such file. The table owns the text. */
const char *line_table_path(struct line_table *table, uint64_t file);
void line_table_free(struct line_table *table);
