#include "binary/disasm/imports.h"

#include "binary/disasm/instructions.h"

#define IMPORT_LIMIT (1u << 20)

static void read_section(const struct elf_file *file, const char *section, import_vec *imports)
{
	const struct instruction_set *set = instruction_set_of(file);
	GElf_Shdr table;
	Elf_Data *symbols = elf_file_section_of_type(file, SHT_DYNSYM, &table);
	Elf_Data *data = set ? elf_file_section_named(file, section, NULL) : NULL;
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; data && imports->len < IMPORT_LIMIT && gelf_getrela(data, i, &entry); i++) {
		uint64_t type = GELF_R_TYPE(entry.r_info);
		const char *name;

		if (type == set->resolved_slot)
			*vec_push(imports) = (struct import){ .slot = entry.r_offset,
							      .name = "",
							      .resolver = entry.r_addend };
		if (!symbols || (type != set->jump_slot && type != set->global_data) ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;
		name = elf_file_string(file, table.sh_link, symbol.st_name);
		if (symbol.st_shndx == SHN_UNDEF || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			symbol.st_value = 0;
		if (name)
			*vec_push(imports) = (struct import){ .slot = entry.r_offset,
							      .name = name,
							      .address = symbol.st_value };
	}
}

COMPARISON(by_slot, struct import, ASCENDING(a->slot, b->slot))

void imports_read(const struct elf_file *file, import_vec *imports)
{
	read_section(file, ".rela.plt", imports);
	read_section(file, ".rela.dyn", imports);
	vec_sort(imports, by_slot);
}

const struct import *import_at(const import_vec *imports, uint64_t slot)
{
	const struct import key = { .slot = slot };

	return imports->len ? bsearch(&key, imports->items, imports->len, sizeof(key), by_slot)
			    : NULL;
}

uint64_t import_stub_slot(const struct elf_file *file, uint64_t address)
{
	const struct instruction_set *set = instruction_set_of(file);
	uint8_t bytes[LONGEST_IMPORT_STUB_BYTES];
	struct code code = { bytes, sizeof(bytes), address };
	uint64_t slot;

	/* A shorter stub may end its segment. */
	while (code.size && !elf_file_read(file, address, code.size, PF_X, bytes))
		code.size -= sizeof(uint32_t);
	return set && set->read_stub(code, &slot) ? slot : 0;
}
