#include "binary/symbolize/plt.h"

#include <sys/param.h>

#include "binary/disasm/imports.h"
#include "binary/disasm/instructions.h"
#include "binary/elf/range_index.h"
#include "binary/symbolize/demangle.h"
#include "binary/symbolize/symbols.h"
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
	VEC(struct stub) stubs;
	range_index ranges;
	import_vec imports; /* read when a stub is first named */
};

/* x86-64 pads its stubs to one size. Those of arm64 have several, and follow each other closely. */
static size_t step_bytes(const struct instruction_set *set, const GElf_Shdr *section)
{
	if (set->alignment > 1)
		return set->alignment;
	return section->sh_entsize == SHORT_STUB_BYTES ? SHORT_STUB_BYTES : STUB_BYTES;
}

static void read_section(struct plt_names *stubs, const struct elf_file *file, const char *name)
{
	const struct instruction_set *set = instruction_set_of(file);
	GElf_Shdr header;
	Elf_Data *data = set ? elf_file_section_named(file, name, &header) : NULL;
	size_t step = data ? step_bytes(set, &header) : 0;

	for (size_t at = 0; data && at + step <= MIN(data->d_size, SECTION_LIMIT_BYTES);) {
		struct code code = { (const uint8_t *)data->d_buf + at, data->d_size - at,
				     header.sh_addr + at };
		uint64_t slot;
		size_t size = set->read_stub(code, &slot);

		if (size) {
			range_index_add(&stubs->ranges, code.address,
					code.address + MAX(size, step), stubs->stubs.len);
			vec_push(&stubs->stubs)->slot = slot;
		}
		at += MAX(size, step);
	}
}

static void *read_stubs(struct module *module)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct plt_names *stubs = xcalloc(1, sizeof(*stubs));

	for (size_t i = 0; i < ARRAY_LEN(sections); i++)
		read_section(stubs, module->file, sections[i]);
	range_index_sort(&stubs->ranges);
	return stubs;
}

static void free_stubs(void *data)
{
	AUTO_FREE struct plt_names *stubs = data;

	vec_for_each(stub, &stubs->stubs)
		free(stub->name);
	vec_free(&stubs->stubs);
	vec_free(&stubs->ranges);
	vec_free(&stubs->imports);
}

static const char *callee(struct module *module, struct plt_names *stubs, uint64_t slot)
{
	if (!stubs->imports.len)
		imports_read(module->file, &stubs->imports);

	const struct import *import = import_at(&stubs->imports, slot);

	if (!import)
		return NULL;
	return import->resolver ? symbol_name_at(module, import->resolver) : import->name;
}

const char *plt_name_at(struct module *module, uint64_t address)
{
	struct plt_names *stubs = module_part(module, read_stubs, free_stubs);
	struct stub *stub;
	size_t index;

	if (!range_index_find(&stubs->ranges, address, &index))
		return NULL;
	stub = &stubs->stubs.items[index];
	if (!stub->is_resolved) {
		const char *symbol = callee(module, stubs, stub->slot);
		AUTO_FREE char *name = symbol && *symbol ? demangle(symbol) : NULL;

		stub->name = name ? xasprintf("%s@plt", name) : NULL;
		stub->is_resolved = true;
	}
	return stub->name;
}
