#include "binary/unwind/cfi.h"

#include <dwarf.h>
#include <sys/stat.h>

#include "binary/debuginfo/file.h"
#include "util/alloc.h"

/* Without section headers, libdw reads from .eh_frame to the end of the file. */
#define SECTIONLESS_LIMIT_BYTES (256 << 20)

struct eh_frame {
	Dwarf_CFI *cfi;
	Elf *whole_file; /* holds it if the module has no such section */
};

static void *open_eh_frame(struct module *module)
{
	struct eh_frame *table = xcalloc(1, sizeof(*table));
	const struct elf_file *file = module->file;
	struct stat status;

	if (elf_file_section_named(file, ".eh_frame", NULL)) {
		table->cfi = dwarf_getcfi_elf(file->elf);
	} else if (!fstat(file->fd, &status) && status.st_size <= SECTIONLESS_LIMIT_BYTES) {
		/* libdw reads the whole file, upon which libelf leaks the sections read before. */
		table->whole_file = elf_begin(file->fd, ELF_C_READ, NULL);
		if (elf_rawfile(table->whole_file, NULL))
			table->cfi = dwarf_getcfi_elf(table->whole_file);
	}
	return table;
}

static void close_eh_frame(void *data)
{
	AUTO_FREE struct eh_frame *table = data;

	if (table->cfi)
		dwarf_cfi_end(table->cfi);
	elf_end(table->whole_file);
}

static bool has_debug_frame(const struct elf_file *file)
{
	return file && elf_file_section_named(file, ".debug_frame", NULL);
}

/* Opening DWARF unpacks all of it, so first see whether that would help. */
static void *open_debug_frame(struct module *module)
{
	if (has_debug_frame(module->file) || has_debug_frame(module_debug_file(module)))
		return dwarf_getcfi(module_dwarf(module));
	return NULL;
}

static Dwarf_Frame *find_frame(struct module *module, uint64_t address)
{
	const struct eh_frame *table = module_part(module, open_eh_frame, close_eh_frame);
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(table->cfi, address, &frame) == 0 ||
	    dwarf_cfi_addrframe(module_part(module, open_debug_frame, NULL), address, &frame) == 0)
		return frame;
	return NULL;
}

static bool read_cfa(Dwarf_Frame *frame, struct value_rule *cfa)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (count > 1 || ops->atom != DW_OP_bregx) {
		*cfa = (struct value_rule){ .ops = ops, .op_count = count };
		return true;
	}
	*cfa = (struct value_rule){ .base = ops->number, .offset = ops->number2 };
	return ops->number < SNAPSHOT_REGISTERS;
}

enum column {
	COLUMN_RULE,
	COLUMN_UNDEFINED,
	COLUMN_SAME, /* or damaged */
};

/* libdw spells the simple rules out in the caller's array, and keeps true expressions itself. */
static enum column read_column(Dwarf_Frame *frame, int number, struct value_rule *value)
{
	Dwarf_Op simple[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, simple, &ops, &count))
		return COLUMN_SAME;
	if (!count)
		return ops ? COLUMN_UNDEFINED : COLUMN_SAME;
	*value = (struct value_rule){ .target = number, .base = BASE_CFA };
	value->in_memory = ops[count - 1].atom != DW_OP_stack_value;
	count -= !value->in_memory;
	if (ops != simple) {
		value->ops = ops;
		value->op_count = count;
	} else if (ops->atom == DW_OP_regx) {
		if (ops->number >= SNAPSHOT_REGISTERS)
			return COLUMN_SAME;
		value->base = ops->number;
		value->in_memory = false;
	} else if (count > 1) {
		value->offset = ops[1].number;
	}
	return COLUMN_RULE;
}

bool cfi_rule(struct module *module, const struct machine *machine, uint64_t address,
	      struct frame_rule *rule)
{
	AUTO_FREE Dwarf_Frame *frame = find_frame(module, address);
	bool is_signal;

	if (!frame || dwarf_frame_info(frame, NULL, NULL, &is_signal) != machine->return_address ||
	    !read_cfa(frame, &rule->cfa))
		return false;
	rule->kind = is_signal ? RULE_SIGNAL : RULE_CALL;
	rule->count = 0;
	for (int number = 0; number <= machine->pc; number++) {
		enum column column = read_column(frame, number, &rule->saved[rule->count]);

		if (column == COLUMN_RULE)
			rule->count++;
		else if (column == COLUMN_UNDEFINED && number == machine->return_address)
			rule->kind = RULE_ENTRY;
	}
	return true;
}
