#include "binary/symbolize/variables.h"

#include "binary/debuginfo/file.h"
#include "binary/symbolize/demangle.h"
#include "util/alloc.h"

static bool has_data_at(const struct elf_file *file, uint64_t address)
{
	return vec_find(segment, &file->segments,
			segment->p_flags & PF_W && address - segment->p_vaddr < segment->p_memsz);
}

/* Only code is followed as it is mapped, but a file's data keeps its distance from its code. */
bool variable_locate(const struct address_space *space, uint64_t address,
		     struct code_location *location)
{
	vec_for_each(range, &space->ranges) {
		const struct elf_file *file = range->module ? range->module->file : NULL;

		for (size_t i = 0; file && i < file->segments.len; i++) {
			const GElf_Phdr *code = &file->segments.items[i];
			uint64_t bias =
				range->start - range->file_offset + code->p_offset - code->p_vaddr;

			*location = (struct code_location){ range->module, address - bias };
			if (code->p_flags & PF_X && has_data_at(file, location->address))
				return true;
		}
	}
	return false;
}

static const char *find_in_table(const struct elf_file *file, uint32_t table, uint64_t address,
				 uint64_t *offset)
{
	GElf_Shdr header;
	Elf_Data *data = file ? elf_file_section_of_type(file, table, &header) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		*offset = address - symbol.st_value;
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && *offset < symbol.st_size)
			return elf_file_string(file, header.sh_link, symbol.st_name);
	}
	return NULL;
}

char *variable_name(struct module *module, uint64_t address, uint64_t *offset)
{
	const char *name = find_in_table(module->file, SHT_SYMTAB, address, offset);

	name = name ?: find_in_table(module->file, SHT_DYNSYM, address, offset);
	name = name ?: find_in_table(module_debug_file(module), SHT_SYMTAB, address, offset);
	return name ? demangle(name) : NULL;
}
