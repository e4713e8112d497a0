#include "binary/symbolize/dwarf.h"

#include <dwarf.h>
#include <limits.h>
#include <string.h>
#include <uthash.h>

#include "binary/debuginfo/dwarf_lines.h"
#include "binary/debuginfo/file.h"
#include "binary/symbolize/demangle.h"
#include "util/alloc.h"
#include "util/clock.h"

#define RECORD_LIMIT (8u << 20)
#define UNIT_LIMIT (1u << 17) /* libdw takes a kilobyte for each */
#define CPU_LIMIT_NS (5 * NS_PER_S)
#define REFERENCE_LIMIT 8
#define QUALIFIER_LIMIT 16

struct known_unit {
	Dwarf_CU *key;
	struct dwarf_unit scopes;
	struct line_table lines;
	bool has_lines;
	UT_hash_handle hh;
};

struct dwarf_names {
	VEC(Dwarf_Die) roots;
	range_index ranges;	  /* of roots */
	struct known_unit *units; /* indexed on first use */
	struct line_sections sections;
	const dwarf_strings *strings;
	struct work_limit limit;
	uint64_t spent_ns;
};

/* The limit's clock runs only while this module's DWARF is being indexed. */
static void start_clock(struct dwarf_names *names)
{
	names->limit.deadline_ns =
		clock_ns(CLOCK_THREAD_CPUTIME_ID) + CPU_LIMIT_NS - names->spent_ns;
}

static void stop_clock(struct dwarf_names *names)
{
	names->spent_ns =
		clock_ns(CLOCK_THREAD_CPUTIME_ID) + CPU_LIMIT_NS - names->limit.deadline_ns;
	if (names->spent_ns >= CPU_LIMIT_NS)
		names->limit.records = 0;
}

/* Units are found by their own ranges, since clang and rustc write no complete .debug_aranges. */
static void list_units(struct dwarf_names *names, Dwarf *dwarf)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die root;

	/* Asked for a split unit's entry too, libdw would open whatever path the DWARF names. */
	for (size_t i = 0; i < UNIT_LIMIT && work_limit_step(&names->limit) &&
			   dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;
	     i++)
		if (root.addr &&
		    dwarf_add_ranges(&root, &names->ranges, names->roots.len, &names->limit))
			*vec_push(&names->roots) = root;
	range_index_sort(&names->ranges);
}

static void *read_names(struct module *module)
{
	Dwarf *dwarf = module_dwarf(module);
	const struct elf_file *file = module_debug_file(module) ?: module->file;
	struct dwarf_names *names;

	if (!dwarf)
		return NULL;
	names = xcalloc(1, sizeof(*names));
	names->limit = (struct work_limit){ .code = module->file, .records = RECORD_LIMIT };
	names->strings = module_dwarf_strings(module);
	/* libdw has unpacked these in place. */
	names->sections.lines = elf_file_section_named(file, ".debug_line", NULL);
	names->sections.line_strings = elf_file_section_named(file, ".debug_line_str", NULL);
	names->sections.strings = elf_file_section_named(file, ".debug_str", NULL);
	start_clock(names);
	list_units(names, dwarf);
	stop_clock(names);
	return names;
}

static void free_names(void *data)
{
	AUTO_FREE struct dwarf_names *names = data;
	struct known_unit *unit = names->units, *next;

	HASH_CLEAR(hh, names->units);
	for (; unit; unit = next) {
		next = unit->hh.next;
		dwarf_unit_free(&unit->scopes);
		line_table_free(&unit->lines);
		free(unit);
	}
	vec_free(&names->roots);
	vec_free(&names->ranges);
}

static const char *text_of(const struct dwarf_names *names, Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;

	return dwarf_strings_text(names->strings, dwarf_attr_integrate(entry, name, &attribute));
}

static struct known_unit *unit_of(struct dwarf_names *names, Dwarf_Die *entry)
{
	struct known_unit *unit;

	HASH_FIND_PTR(names->units, &entry->cu, unit);
	if (unit)
		return unit;
	unit = xcalloc(1, sizeof(*unit));
	unit->key = entry->cu;
	HASH_ADD_PTR(names->units, key, unit);
	start_clock(names);
	if (dwarf_diecu(entry, &unit->scopes.root, NULL, NULL))
		dwarf_unit_index(&unit->scopes, &names->limit);
	stop_clock(names);
	return unit;
}

static struct known_unit *unit_at(struct dwarf_names *names, uint64_t address)
{
	struct known_unit *unit;
	size_t index;

	if (!range_index_find(&names->ranges, address, &index))
		return NULL;
	unit = unit_of(names, &names->roots.items[index]);
	if (!unit->has_lines) {
		Dwarf_Die *root = &names->roots.items[index];

		start_clock(names);
		line_table_read(&unit->lines, root, text_of(names, root, DW_AT_comp_dir),
				&names->sections, &names->limit);
		stop_clock(names);
		unit->has_lines = true;
	}
	return unit;
}

static Dwarf_Die declaration_of(Dwarf_Die entry)
{
	Dwarf_Attribute link;
	Dwarf_Die next;

	for (int i = 0; i < REFERENCE_LIMIT; i++) {
		if ((!dwarf_attr(&entry, DW_AT_abstract_origin, &link) &&
		     !dwarf_attr(&entry, DW_AT_specification, &link)) ||
		    !dwarf_formref_die(&link, &next))
			break;
		entry = next;
	}
	return entry;
}

/* NULL if the name is in a dwz file that was not found. */
static const char *own_name(const struct dwarf_names *names, Dwarf_Die *entry)
{
	const char *name = text_of(names, entry, DW_AT_name);

	if (dwarf_hasattr_integrate(entry, DW_AT_name))
		return name;
	return dwarf_tag(entry) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
}

/* GCC gives no linkage name to what other units cannot call, such as a lambda. */
static char *qualified_name(struct dwarf_names *names, Dwarf_Die entry)
{
	char *name = xasprintf("%.*s", NAME_LIMIT_BYTES, own_name(names, &entry) ?: "");

	for (int i = 0; i < QUALIFIER_LIMIT && strlen(name) < NAME_LIMIT_BYTES; i++) {
		Dwarf_Die declaration = declaration_of(entry);
		const struct dwarf_unit *unit = &unit_of(names, &declaration)->scopes;
		size_t around = dwarf_unit_scope_around(unit, declaration.addr);
		char *inner = name;
		const char *outer;

		if (around == NO_PARENT)
			break;
		entry = dwarf_unit_entry(unit, unit->name_scopes.items[around].entry);
		outer = own_name(names, &entry);
		if (!outer)
			break;
		name = xasprintf("%.*s::%s", NAME_LIMIT_BYTES, outer, inner);
		free(inner);
	}
	return name;
}

static const char *scope_name(struct dwarf_names *names, struct dwarf_unit *unit,
			      struct code_scope *scope)
{
	Dwarf_Die entry = dwarf_unit_entry(unit, scope->entry);
	const char *symbol;

	if (scope->name)
		return scope->name;
	symbol = text_of(names, &entry, DW_AT_linkage_name)
			 ?: text_of(names, &entry, DW_AT_MIPS_linkage_name);
	if (symbol && is_mangled(symbol))
		scope->name = demangle(symbol);
	else if (text_of(names, &entry, DW_AT_name))
		scope->name = qualified_name(names, entry);
	return scope->name;
}

static void set_place(struct source_frame *frame, struct line_table *lines, uint64_t file,
		      uint64_t line)
{
	frame->file = line_table_path(lines, file);
	frame->line = frame->file && line <= INT_MAX ? (int)line : 0;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? UINT64_MAX : number;
}

size_t dwarf_names_at(struct module *module, uint64_t address, const char *symbol,
		      struct source_frame *frames)
{
	struct dwarf_names *names = module_part(module, read_names, free_names);
	struct known_unit *unit = names ? unit_at(names, address) : NULL;
	const struct line_row *row = unit ? line_table_row(&unit->lines, address) : NULL;
	struct source_frame frame = { 0 };
	struct code_scope *scope = NULL;
	size_t count = 0, index;

	if (row)
		set_place(&frame, &unit->lines, row->file, row->line);
	if (unit && range_index_find(&unit->scopes.ranges, address, &index))
		scope = &unit->scopes.code_scopes.items[index];
	for (; scope && scope->parent != NO_PARENT;
	     scope = &unit->scopes.code_scopes.items[scope->parent]) {
		Dwarf_Die call = dwarf_unit_entry(&unit->scopes, scope->entry);

		frame.function = scope_name(names, &unit->scopes, scope);
		if (frame.function && count < MAX_INLINE_DEPTH - 1)
			frames[count++] = frame;
		set_place(&frame, &unit->lines, number_of(&call, DW_AT_call_file),
			  number_of(&call, DW_AT_call_line));
	}
	frame.function = symbol || !scope ? symbol : scope_name(names, &unit->scopes, scope);
	frames[count++] = frame;
	return frame.function ? count : 0;
}
