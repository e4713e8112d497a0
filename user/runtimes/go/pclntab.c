#include "runtimes/go/pclntab.h"

#include <string.h>
#include <unistd.h>

#include "runtimes/go/layout.h"
#include "util/alloc.h"
#include "util/bisect.h"

#define PAGE_BYTES 4096
#define NAME_LIMIT_BYTES 16384
#define VALUE_STEPS_LIMIT (1 << 18) /* for one address, in all of its tables */
#define INLINE_STEPS_LIMIT 256
#define INLINE_INDEX_TABLE 2 /* PCDATA_InlTreeIndex */
#define INLINE_TREE_DATA 3   /* FUNCDATA_InlTree */
#define FLAG_TOP_FRAME 1     /* runtime.goexit, runtime.mstart, runtime.rt0_go */
#define FLAG_WRITES_SP 2
#define MOST_RUNTIME_FUNCTIONS 8192
#define ABSENT UINT32_MAX

struct go_table {
	struct code_table code; /* first, so that its address is this one's */
	const struct elf_file *file;
	struct go_layout layout;
	/* As large as the table, which can be 100 MB, but filled only where it is looked at. */
	uint8_t *bytes;
	bool *page_is_read;
	int steps_left;
};

struct index_entry {
	uint32_t entry, record;
};

/* The start of runtime._func. `frame_sizes`, `files` and `lines` are offsets into GO_VALUES. */
struct function_record {
	uint32_t entry, name, argument_bytes, defer_return;
	uint32_t frame_sizes, files, lines, table_count, unit;
};

/* Its end, which `table_count` offsets into GO_VALUES and `data_count` other offsets follow. */
struct function_tail {
	uint8_t id, flags, padding, data_count;
};

struct function {
	struct function_record record;
	struct function_tail tail;
	uint64_t tables; /* in GO_FUNCTIONS */
	uint32_t size;
};

/* NULL unless the part holds all `size` bytes. */
static const uint8_t *bytes_at(struct go_table *table, enum go_part part, uint64_t offset,
			       size_t size)
{
	const uint32_t *parts = table->layout.parts;
	uint64_t start = parts[part] + offset;

	if (start + size > parts[part + 1])
		return NULL;
	for (uint64_t page = start / PAGE_BYTES; page * PAGE_BYTES < start + size; page++) {
		uint64_t at = page * PAGE_BYTES, left = parts[GO_PARTS] - at;
		size_t wanted = left < PAGE_BYTES ? left : PAGE_BYTES;

		if (!table->page_is_read[page] &&
		    pread(table->file->fd, table->bytes + at, wanted,
			  (off_t)(table->layout.file_offset + at)) != (ssize_t)wanted)
			return NULL;
		table->page_is_read[page] = true;
	}
	return table->bytes + start;
}

static bool copy(struct go_table *table, enum go_part part, uint64_t offset, void *to, size_t size)
{
	const uint8_t *from = bytes_at(table, part, offset, size);

	if (from)
		memcpy(to, from, size);
	return from;
}

static uint32_t word_at(struct go_table *table, enum go_part part, uint64_t offset)
{
	uint32_t word;

	return copy(table, part, offset, &word, sizeof(word)) ? word : ABSENT;
}

/* NULL for an empty string too. */
static const char *string_at(struct go_table *table, enum go_part part, uint64_t offset)
{
	for (size_t length = 0; length < NAME_LIMIT_BYTES; length++) {
		const uint8_t *byte = bytes_at(table, part, offset + length, 1);

		if (!byte || !*byte)
			return byte && length ? (const char *)byte - length : NULL;
	}
	return NULL;
}

static bool next_varint(struct go_table *table, uint64_t *offset, uint32_t *value)
{
	*value = 0;
	for (int shift = 0; shift < 32; shift += 7) {
		const uint8_t *byte = bytes_at(table, GO_VALUES, (*offset)++, 1);

		if (!byte)
			return false;
		*value |= (uint32_t)(*byte & 0x7f) << shift;
		if (*byte < 0x80)
			return true;
	}
	return false;
}

/*
 * The value `into` bytes into a function, or -1. A table is pairs of a zigzag-coded change and the
 * distance for which the new value holds.
 */
static int32_t value_at(struct go_table *table, uint64_t offset, uint32_t into)
{
	uint32_t value = ABSENT, change, distance;
	uint64_t end = 0;

	for (int step = 0; offset && table->steps_left > 0; step++, table->steps_left--) {
		if (!next_varint(table, &offset, &change) || (!change && step) ||
		    !next_varint(table, &offset, &distance))
			break;
		value += (change >> 1) ^ -(change & 1);
		end += (uint64_t)distance * table->layout.instruction_bytes;
		if (into < end)
			return (int32_t)value;
	}
	return -1;
}

static bool find_function(struct go_table *table, uint64_t address, struct function *function,
			  uint32_t *into)
{
	uint64_t wanted = address - table->layout.text;
	size_t at = bisect(i, table->layout.function_count - 1,
			   word_at(table, GO_FUNCTIONS, (i + 1) * sizeof(struct index_entry)) <=
				   wanted);
	struct index_entry found[2]; /* the index ends with an entry for the end of the code */

	table->steps_left = VALUE_STEPS_LIMIT;
	if (!copy(table, GO_FUNCTIONS, at * sizeof(found[0]), found, sizeof(found)) ||
	    wanted < found[0].entry || wanted >= found[1].entry)
		return false;
	*into = (uint32_t)wanted - found[0].entry;
	function->size = found[1].entry - found[0].entry;
	function->tables = (uint64_t)found[0].record + table->layout.format->function_bytes;
	return copy(table, GO_FUNCTIONS, found[0].record, &function->record,
		    sizeof(function->record)) &&
	       copy(table, GO_FUNCTIONS, function->tables - sizeof(function->tail), &function->tail,
		    sizeof(function->tail)) &&
	       function->record.entry == found[0].entry;
}

static struct source_frame source_at(struct go_table *table, const struct function *function,
				     uint32_t into, const char *name)
{
	int32_t file = value_at(table, function->record.files, into);
	int32_t line = value_at(table, function->record.lines, into);
	uint64_t slot = ((uint64_t)function->record.unit + (uint32_t)file) * sizeof(uint32_t);
	struct source_frame frame = { .function = name };

	if (file >= 0)
		frame.file = string_at(table, GO_FILE_NAMES, word_at(table, GO_UNIT_FILES, slot));
	if (frame.file && line > 0)
		frame.line = line;
	return frame;
}

/* Negative where the code is the function's own. */
static int32_t inline_index(struct go_table *table, const struct function *function, uint32_t into)
{
	uint64_t slot = function->tables + INLINE_INDEX_TABLE * sizeof(uint32_t);

	if (function->record.table_count <= INLINE_INDEX_TABLE)
		return -1;
	return value_at(table, word_at(table, GO_FUNCTIONS, slot), into);
}

/* Gives the name of an inlined function, or NULL, and a place that has the line of its call. */
static const char *inlined_call(struct go_table *table, const struct function *function,
				int32_t index, uint32_t *call_site)
{
	const struct go_format *format = table->layout.format;
	uint64_t slot = (uint64_t)function->record.table_count + INLINE_TREE_DATA;
	uint32_t tree = word_at(table, GO_FUNCTIONS, function->tables + slot * sizeof(uint32_t));
	uint64_t address =
		table->layout.function_data + tree + (uint64_t)index * format->inlined_bytes;
	uint32_t words[UINT8_MAX / sizeof(uint32_t)];

	if (!table->layout.function_data || function->tail.data_count <= INLINE_TREE_DATA ||
	    tree == ABSENT ||
	    !elf_file_read(table->file, address, format->inlined_bytes, PF_R, words))
		return NULL;
	*call_site = words[format->inlined_call_site / sizeof(uint32_t)];
	if (*call_site >= function->size)
		return NULL;
	return string_at(table, GO_FUNCTION_NAMES, words[format->inlined_name / sizeof(uint32_t)]);
}

static size_t names_at(struct code_table *code, uint64_t address, struct source_frame *frames)
{
	struct go_table *table = (struct go_table *)code;
	struct function function;
	int32_t previous = INT32_MAX;
	const char *name;
	size_t count = 0;
	uint32_t into;

	if (!find_function(table, address, &function, &into))
		return 0;
	name = string_at(table, GO_FUNCTION_NAMES, function.record.name);
	if (!name)
		return 0;
	for (int step = 0; step < INLINE_STEPS_LIMIT; step++) {
		int32_t index = inline_index(table, &function, into);
		const char *inlined;
		uint32_t call_site;

		if (!table->steps_left)
			break;
		if (index < 0) {
			frames[count] = source_at(table, &function, into, name);
			return count + 1;
		}
		inlined = inlined_call(table, &function, index, &call_site);
		/* In the tree, a caller comes before what it calls. */
		if (!inlined || index >= previous)
			break;
		if (count < MAX_INLINE_DEPTH - 1)
			frames[count++] = source_at(table, &function, into, inlined);
		into = call_site;
		previous = index;
	}
	/* The line at this address is one of some other function. */
	frames[0] = (struct source_frame){ .function = name };
	return 1;
}

static bool frame_at(struct code_table *code, uint64_t address, struct table_frame *frame)
{
	struct go_table *table = (struct go_table *)code;
	struct function function;
	uint32_t into;
	int32_t size;

	if (!find_function(table, address, &function, &into))
		return false;
	size = value_at(table, function.record.frame_sizes, into);
	if (size < 0)
		return false;
	*frame = (struct table_frame){ .size = (uint32_t)size,
				       .is_entry = function.tail.flags & FLAG_TOP_FRAME,
				       .switches_stack = function.tail.flags & FLAG_WRITES_SP };
	return true;
}

bool go_table_find(struct code_table *code, const char *name, uint64_t *address, uint64_t *size)
{
	struct go_table *table = (struct go_table *)code;
	struct index_entry found[2];

	for (uint64_t i = 0; i < table->layout.function_count && i < MOST_RUNTIME_FUNCTIONS &&
			     copy(table, GO_FUNCTIONS, i * sizeof(found[0]), found, sizeof(found));
	     i++) {
		uint64_t at = (uint64_t)found[0].record + offsetof(struct function_record, name);
		const char *own =
			string_at(table, GO_FUNCTION_NAMES, word_at(table, GO_FUNCTIONS, at));

		*address = table->layout.text + found[0].entry;
		*size = found[1].entry - found[0].entry;
		if (own && !strcmp(own, name))
			return true;
	}
	return false;
}

static void free_table(struct code_table *code)
{
	struct go_table *table = (struct go_table *)code;

	free(table->bytes);
	free(table->page_is_read);
	free(table);
}

struct code_table *go_table_read(const struct elf_file *file)
{
	struct go_layout layout;
	struct go_table *table;

	if (!go_layout_find(file, &layout))
		return NULL;
	table = xcalloc(1, sizeof(*table));
	*table = (struct go_table){
		.code = { names_at, frame_at, free_table },
		.file = file,
		.layout = layout,
		.bytes = xcalloc(layout.parts[GO_PARTS], 1),
		.page_is_read = xcalloc(layout.parts[GO_PARTS] / PAGE_BYTES + 1, sizeof(bool)),
	};
	return &table->code;
}
