#include "binary/symbolize/plt.h"

#include <sys/param.h>

#include "binary/disasm/instructions.h"
#include "binary/elf/range_index.h"
#include "binary/symbolize/demangle.h"
#include "util/alloc.h"

#define STUB_BYTES 16
#define SHORT_STUB_BYTES 8
#define SECTION_LIMIT_BYTES (1U << 20)

struct stub {
	uint64_t slot; /* the address of its entry in the global offset table */
	bool is_resolved;
	char *name;
};

struct plt_names {
	const struct elf_file *file;
	const struct instruction_set *set;
	VEC(struct stub) stubs;
	range_index ranges;
};

/* x86-64 pads its stubs to one size. Those of arm64 have several, and follow each other closely. */
static size_t step_bytes(const struct instruction_set *set, const GElf_Shdr *section)
{
	if (set->alignment > 1)
		return set->alignment;
	return section->sh_entsize == SHORT_STUB_BYTES ? SHORT_STUB_BYTES : STUB_BYTES;
}

static void read_section(struct plt_names *stubs, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_section_named(stubs->file, name, &header);
	size_t step = data ? step_bytes(stubs->set, &header) : 0;

	for (size_t at = 0; data && at + step <= MIN(data->d_size, SECTION_LIMIT_BYTES);) {
		struct code code = { (const uint8_t *)data->d_buf + at, data->d_size - at,
				     header.sh_addr + at };
		uint64_t slot;
		size_t size = stubs->set->read_stub(code, &slot);

		if (size) {
			range_index_add(&stubs->ranges, code.address,
					code.address + MAX(size, step), stubs->stubs.len);
			vec_push(&stubs->stubs)->slot = slot;
		}
		at += MAX(size, step);
	}
}

struct plt_names *plt_names_read(const struct elf_file *file)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct plt_names *stubs = xcalloc(1, sizeof(*stubs));

	stubs->file = file;
	stubs->set = instruction_set_of(file);
	for (size_t i = 0; stubs->set && i < ARRAY_LEN(sections); i++)
		read_section(stubs, sections[i]);
	range_index_sort(&stubs->ranges);
	return stubs;
}

static bool find_relocation(const struct elf_file *file, const char *section, uint64_t slot,
			    GElf_Rela *relocation)
{
	GElf_Shdr header;
	Elf_Data *table = elf_file_section_named(file, section, &header);

	for (int i = 0; table && gelf_getrela(table, i, relocation); i++)
		if (relocation->r_offset == slot)
			return true;
	return false;
}

static const char *callee(const struct elf_file *file, struct symbol_names *symbols, uint64_t slot)
{
	GElf_Rela relocation;
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *table;

	if (!find_relocation(file, ".rela.plt", slot, &relocation) &&
	    !find_relocation(file, ".rela.dyn", slot, &relocation))
		return NULL;
	if (GELF_R_TYPE(relocation.r_info) == instruction_set_of(file)->resolved_slot)
		return symbol_name_at(symbols, (uint64_t)relocation.r_addend);
	table = elf_file_section_of_type(file, SHT_DYNSYM, &header);
	if (!table || !gelf_getsym(table, (int)GELF_R_SYM(relocation.r_info), &symbol))
		return NULL;
	return elf_file_string(file, header.sh_link, symbol.st_name);
}

const char *plt_name_at(struct plt_names *stubs, struct symbol_names *symbols, uint64_t address)
{
	struct stub *stub;
	size_t index;

	if (!range_index_find(&stubs->ranges, address, &index))
		return NULL;
	stub = &stubs->stubs.items[index];
	if (!stub->is_resolved) {
		const char *symbol = callee(stubs->file, symbols, stub->slot);
		AUTO_FREE char *name = symbol && *symbol ? demangle(symbol) : NULL;

		stub->name = name ? xasprintf("%s@plt", name) : NULL;
		stub->is_resolved = true;
	}
	return stub->name;
}

void plt_names_free(struct plt_names *stubs)
{
	vec_for_each(stub, &stubs->stubs)
		free(stub->name);
	vec_free(&stubs->stubs);
	vec_free(&stubs->ranges);
	free(stubs);
}
