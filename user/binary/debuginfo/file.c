#include "binary/debuginfo/file.h"

#include <string.h>

#include "binary/debuginfo/search.h"
#include "util/alloc.h"

/* Unpacked, in one file. libdw keeps every section that it sees in memory. */
#define DWARF_LIMIT_BYTES (512u << 20)
#define PACKED_BY_ZSTD 2

static const char *const needed_sections[] = {
	".debug_info",	".debug_abbrev",   ".debug_str",  ".debug_str_offsets",
	".debug_line",	".debug_line_str", ".debug_addr", ".debug_ranges",
	".debug_frame", ".debug_rnglists",
};

static bool is_needed(const char *name)
{
	return array_find(needed, needed_sections, strcmp(name, *needed) == 0);
}

static bool libdw_may_read(const char *name)
{
	return strstr(name, "debug_") || strstr(name, "debugaltlink") || strstr(name, "gdb_index");
}

static bool take_room(Elf_Scn *section, const GElf_Shdr *header, uint64_t *bytes_left)
{
	GElf_Chdr packing = { 0 };

	if (header->sh_size > *bytes_left)
		return false;
	*bytes_left -= header->sh_size;
	if ((header->sh_flags & SHF_COMPRESSED) && !gelf_getchdr(section, &packing))
		return false;
	if (packing.ch_size > *bytes_left)
		return false;
	*bytes_left -= packing.ch_size;
	return true;
}

/*
 * libdw unpacks every section that it knows, whatever its size, and opens any path that
 * .gnu_debugaltlink names. It passes over a section whose header, in memory, says SHT_NOBITS.
 */
static Dwarf *begin_dwarf(const struct elf_file *file, dwarf_strings *strings)
{
	uint64_t bytes_left = DWARF_LIMIT_BYTES;
	GElf_Shdr header;
	Dwarf *dwarf;

	if (!file || file->header.e_shstrndx == SHN_XINDEX ||
	    !elf_file_string(file, file->header.e_shstrndx, 0))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = elf_file_section_name(file, section, &header);

		if (!libdw_may_read(name) ||
		    (is_needed(name) && take_room(section, &header, &bytes_left)))
			continue;
		header.sh_type = SHT_NOBITS;
		if (!gelf_update_shdr(section, &header))
			return NULL;
	}
	dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (dwarf)
		dwarf_strings_add(strings, file);
	return dwarf;
}

static void close_file(void *file)
{
	elf_file_close(file);
}

static void *find_separate(struct module *module)
{
	GElf_Shdr header;

	if (elf_file_find_section(module->file, ".debug_info", &header) &&
	    header.sh_type != SHT_NOBITS)
		return NULL;
	return debug_file_search(module);
}

struct elf_file *module_debug_file(struct module *module)
{
	return module_part(module, find_separate, close_file);
}

static void *unpack_mini(struct module *module)
{
	return debug_file_unpack_mini(module->file);
}

struct elf_file *module_mini_debug_file(struct module *module)
{
	return module_part(module, unpack_mini, close_file);
}

struct open_dwarf {
	struct elf_file *shared_file;
	Dwarf *own, *shared;
	dwarf_strings strings;
};

static void *open_dwarf(struct module *module)
{
	struct elf_file *file = module_debug_file(module) ?: module->file;
	struct open_dwarf *dwarf = xcalloc(1, sizeof(*dwarf));

	dwarf->shared_file = debug_file_search_shared(module, file);
	dwarf->own = begin_dwarf(file, &dwarf->strings);
	dwarf->shared = dwarf->own ? begin_dwarf(dwarf->shared_file, &dwarf->strings) : NULL;
	if (dwarf->shared)
		dwarf_setalt(dwarf->own, dwarf->shared);
	return dwarf;
}

static void close_dwarf(void *data)
{
	AUTO_FREE struct open_dwarf *dwarf = data;

	vec_free(&dwarf->strings);
	dwarf_end(dwarf->own);
	dwarf_end(dwarf->shared);
	elf_file_close(dwarf->shared_file);
}

Dwarf *module_dwarf(struct module *module)
{
	const struct open_dwarf *dwarf = module_part(module, open_dwarf, close_dwarf);

	return dwarf ? dwarf->own : NULL;
}

const dwarf_strings *module_dwarf_strings(struct module *module)
{
	const struct open_dwarf *dwarf = module_part(module, open_dwarf, close_dwarf);

	return &dwarf->strings;
}

bool module_dwarf_is_packed(struct module *module)
{
	const struct elf_file *file = module_debug_file(module) ?: module->file;
	GElf_Shdr header;
	GElf_Chdr packing;
	Elf_Scn *section = file && !module_dwarf(module)
				   ? elf_file_find_section(file, ".debug_info", &header)
				   : NULL;

	return section && gelf_getchdr(section, &packing) && packing.ch_type == PACKED_BY_ZSTD;
}
