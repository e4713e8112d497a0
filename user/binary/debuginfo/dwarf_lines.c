/*
 * libdw's reader of line tables keeps over 50 bytes for a row, joins every path in advance with no
 * limit on memory, and mixes the rows of discarded functions with those of real ones.
 */
#include "binary/debuginfo/dwarf_lines.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>

#include "util/alloc.h"
#include "util/bisect.h"

#define LENGTH_OF_DWARF64 0xffffffff
#define MD5_BYTES 16

struct reader {
	const uint8_t *at, *end; /* `at` moves to `end` at the first error */
};

struct program {
	struct line_table *table;
	const struct line_sections *sections;
	struct work_limit *limit;
	struct reader code;
	size_t offset_bytes;
	unsigned int version, instruction_bytes, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts;
	struct line_row row;
	size_t first_row; /* of the open sequence */
};

static struct reader take(struct reader *in, uint64_t size)
{
	struct reader part = { in->end, in->end };

	if (size <= (uint64_t)(in->end - in->at))
		part = (struct reader){ in->at, in->at + size };
	in->at = part.end;
	return part;
}

static uint64_t read_fixed(struct reader *in, size_t size)
{
	struct reader bytes = take(in, size);
	uint64_t value = 0;

	while (bytes.end > bytes.at)
		value = value << 8 | *--bytes.end;
	return value;
}

static uint64_t read_leb128(struct reader *in, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	int shift = 0;

	for (; (byte & 0x80) && shift < 64; shift += 7) {
		byte = read_fixed(in, 1);
		value |= (byte & 0x7f) << shift;
	}
	return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

static const char *read_string(struct reader *in)
{
	size_t left = in->end - in->at;
	size_t length = strnlen((const char *)in->at, left < PATH_MAX ? left : PATH_MAX);
	struct reader text = take(in, length < PATH_MAX ? length + 1 : UINT64_MAX);

	return text.at < text.end ? (const char *)text.at : NULL;
}

static struct reader section_from(const Elf_Data *section, uint64_t offset)
{
	const uint8_t *start = section ? section->d_buf : (const void *)"";
	struct reader in = { start, start + (section ? section->d_size : 0) };

	take(&in, offset);
	return in;
}

/* A field of a DWARF 5 file or folder: it is a text or a number. */
static const char *read_field(const struct program *program, struct reader *in, uint64_t form,
			      uint64_t *number)
{
	const struct line_sections *sections = program->sections;
	struct reader strings;

	switch (form) {
	case DW_FORM_string:
		return read_string(in);
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		strings = section_from(form == DW_FORM_strp ? sections->strings
							    : sections->line_strings,
				       read_fixed(in, program->offset_bytes));
		return read_string(&strings);
	case DW_FORM_udata:
		*number = read_leb128(in, false);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		*number = read_fixed(in, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data4:
	case DW_FORM_data8:
		*number = read_fixed(in, form == DW_FORM_data4 ? 4 : 8);
		break;
	case DW_FORM_data16:
		take(in, MD5_BYTES);
		break;
	case DW_FORM_block:
		take(in, read_leb128(in, false));
		break;
	default:
		in->at = in->end;
	}
	return NULL;
}

static void read_entries(struct program *program, struct reader *in, line_file_vec *entries)
{
	uint64_t field_count = read_fixed(in, 1), count;
	const struct reader formats = *in;

	for (uint64_t i = 0; i < 2 * field_count; i++)
		read_leb128(in, false);
	count = field_count ? read_leb128(in, false) : 0;
	while (count-- && in->at < in->end && work_limit_record(program->limit)) {
		struct line_file *entry = vec_push(entries);
		struct reader format = formats;

		for (uint64_t i = 0; i < field_count; i++) {
			uint64_t content = read_leb128(&format, false), number = 0;
			const char *text =
				read_field(program, in, read_leb128(&format, false), &number);

			if (content == DW_LNCT_path)
				entry->name = text;
			else if (content == DW_LNCT_directory_index)
				entry->folder = number;
		}
	}
}

/* Before DWARF 5, both lists count from 1, and folder 0 is that of the compilation. */
static void read_old_entries(struct program *program, struct reader *in)
{
	struct line_table *table = program->table;
	const char *name;

	vec_push(&table->folders)->name = table->compile_folder;
	while ((name = read_string(in)) && *name && work_limit_record(program->limit))
		vec_push(&table->folders)->name = name;
	vec_push(&table->files)->name = NULL;
	while ((name = read_string(in)) && *name && work_limit_record(program->limit)) {
		*vec_push(&table->files) =
			(struct line_file){ .name = name, .folder = read_leb128(in, false) };
		read_leb128(in, false); /* time */
		read_leb128(in, false); /* size */
	}
}

static bool read_header(struct program *program, struct reader in)
{
	uint64_t length = read_fixed(&in, 4);
	struct reader header;

	program->offset_bytes = length == LENGTH_OF_DWARF64 ? 8 : 4;
	program->code = take(&in, length == LENGTH_OF_DWARF64 ? read_fixed(&in, 8) : length);
	program->version = read_fixed(&program->code, 2);
	take(&program->code, program->version >= 5 ? 2 : 0); /* sizes of address and segment */
	header = take(&program->code, read_fixed(&program->code, program->offset_bytes));
	program->instruction_bytes = read_fixed(&header, 1);
	take(&header, program->version >= 4 ? 2 : 1); /* operations in an instruction, is_stmt */
	program->line_base = (int)(read_fixed(&header, 1) ^ 0x80) - 0x80;
	program->line_range = read_fixed(&header, 1);
	program->opcode_base = read_fixed(&header, 1);
	program->operand_counts = take(&header, program->opcode_base - 1).at;
	if (program->version < 2 || program->version > 5 || !program->line_range ||
	    header.at == header.end)
		return false;
	if (program->version < 5) {
		read_old_entries(program, &header);
	} else {
		read_entries(program, &header, &program->table->folders);
		read_entries(program, &header, &program->table->files);
	}
	return true;
}

/* Of several rows for one address, the last describes the instruction. */
static void add_row(struct program *program)
{
	struct line_table *table = program->table;
	bool is_first = table->rows.len == program->first_row;
	struct line_row *last = is_first ? NULL : &table->rows.items[table->rows.len - 1];

	if (last && last->address == program->row.address)
		*last = program->row;
	else if ((!last || last->file != program->row.file || last->line != program->row.line) &&
		 work_limit_record(program->limit))
		*vec_push(&table->rows) = program->row;
}

static void end_sequence(struct program *program)
{
	struct line_table *table = program->table;
	size_t first = program->first_row;

	if (first < table->rows.len &&
	    is_live_code(program->limit, table->rows.items[first].address)) {
		range_index_add(&table->ranges, table->rows.items[first].address,
				program->row.address, table->sequences.len);
		*vec_push(&table->sequences) = (struct line_sequence){ first, table->rows.len };
		program->first_row = table->rows.len;
	}
	table->rows.len = program->first_row;
	program->row = (struct line_row){ .file = 1, .line = 1 };
}

static void run_extended(struct program *program)
{
	struct reader operands = take(&program->code, read_leb128(&program->code, false));
	uint64_t opcode = read_fixed(&operands, 1);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(program);
	else if (opcode == DW_LNE_set_address)
		program->row.address = read_fixed(&operands, operands.end - operands.at);
}

static void run_opcode(struct program *program, unsigned int opcode)
{
	struct reader *code = &program->code;
	struct line_row *row = &program->row;

	if (opcode >= program->opcode_base) {
		opcode -= program->opcode_base;
		row->address += opcode / program->line_range * program->instruction_bytes;
		row->line += program->line_base + opcode % program->line_range;
		add_row(program);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended(program);
		break;
	case DW_LNS_copy:
		add_row(program);
		break;
	case DW_LNS_advance_pc:
		row->address += read_leb128(code, false) * program->instruction_bytes;
		break;
	case DW_LNS_advance_line:
		row->line += read_leb128(code, true);
		break;
	case DW_LNS_set_file:
		row->file = read_leb128(code, false);
		break;
	case DW_LNS_const_add_pc:
		row->address += (UINT8_MAX - program->opcode_base) / program->line_range *
				program->instruction_bytes;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += read_fixed(code, 2);
		break;
	default:
		for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
			read_leb128(code, false);
	}
}

void line_table_read(struct line_table *table, Dwarf_Die *unit, const char *compile_folder,
		     const struct line_sections *sections, struct work_limit *limit)
{
	struct program program = {
		.table = table,
		.sections = sections,
		.limit = limit,
		.row = { .file = 1, .line = 1 },
	};
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	table->compile_folder = compile_folder;
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset) ||
	    !read_header(&program, section_from(sections->lines, offset)))
		return;
	while (program.code.at < program.code.end && work_limit_step(limit))
		run_opcode(&program, *program.code.at++);
	range_index_sort(&table->ranges);
}

const struct line_row *line_table_row(const struct line_table *table, uint64_t address)
{
	size_t index;

	if (!range_index_find(&table->ranges, address, &index))
		return NULL;

	const struct line_sequence *sequence = &table->sequences.items[index];
	const struct line_row *rows = &table->rows.items[sequence->first_row];
	size_t count = sequence->end_row - sequence->first_row;

	return &rows[bisect(i, count - 1, rows[i + 1].address <= address)];
}

static char *join(const char *folder, const char *name)
{
	while (strncmp(name, "./", 2) == 0)
		name += 2;
	if (name[0] == '/' || !folder || !*folder || strcmp(folder, ".") == 0)
		return xstrdup(name);
	return xasprintf("%.*s/%s", PATH_MAX, folder, name);
}

const char *line_table_path(struct line_table *table, uint64_t file)
{
	struct line_file *entry = file < table->files.len ? &table->files.items[file] : NULL;
	AUTO_FREE char *within = NULL;

	if (!entry || !entry->name)
		return NULL;
	if (!entry->path && entry->folder < table->folders.len) {
		within = join(entry->folder ? table->folders.items[entry->folder].name : NULL,
			      entry->name);
		entry->path = join(table->folders.items[0].name ?: table->compile_folder, within);
	}
	return entry->path;
}

void line_table_free(struct line_table *table)
{
	vec_for_each(file, &table->files)
		free(file->path);
	vec_free(&table->folders);
	vec_free(&table->files);
	vec_free(&table->rows);
	vec_free(&table->sequences);
	vec_free(&table->ranges);
}
