/* Where a Go program's tables are, from the runtime's own description of it (moduledata). */
#pragma once

#include "binary/elf/file.h"

/* In the order in which they follow the table's header. */
enum go_part {
	GO_FUNCTION_NAMES,
	GO_UNIT_FILES, /* for each compilation unit, offsets into GO_FILE_NAMES */
	GO_FILE_NAMES,
	GO_VALUES,    /* what changes from one instruction to the next: lines, frame sizes */
	GO_FUNCTIONS, /* a sorted index, then the records that it points to */
	GO_PARTS,
};

/* The structures that changed with the table's magic number. Offsets and sizes are in bytes. */
struct go_format {
	uint32_t magic;
	uint8_t function_bytes;
	uint8_t inlined_bytes, inlined_name, inlined_call_site;
	uint8_t types_word; /* the index of moduledata.types */
};

struct go_layout {
	const struct go_format *format;
	uint64_t file_offset;	      /* of the header */
	uint32_t parts[GO_PARTS + 1]; /* from the header, ascending; the last is the end */
	uint32_t function_count;
	uint8_t instruction_bytes; /* the unit of distances in GO_VALUES */
	uint64_t text;		   /* what the functions' entries count from */
	uint64_t function_data;	   /* what inline trees count from; 0 if unknown */
};

/* False unless this is a 64-bit little-endian program of Go 1.18 or later. */
bool go_layout_find(const struct elf_file *file, struct go_layout *layout);
