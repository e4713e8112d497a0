#include "binary/debuginfo/file.h"

#include <string.h>

#include "binary/debuginfo/mini.h"
#include "binary/debuginfo/search.h"
#include "util/alloc.h"

/* Unpacked, in one file. libdw keeps every section that it sees in memory. */
#define DWARF_LIMIT_BYTES (512u << 20)

struct debug_file {
	struct elf_file *separate, *mini, *shared;
	Dwarf *dwarf, *shared_dwarf;
	bool tried_separate, tried_mini, tried_dwarf;
};

static const char *const needed_sections[] = {
	".debug_info",	".debug_abbrev",   ".debug_str",  ".debug_str_offsets",
	".debug_line",	".debug_line_str", ".debug_addr", ".debug_ranges",
	".debug_frame", ".debug_rnglists",
};

static void release(void *data)
{
	struct debug_file *state = data;

	dwarf_end(state->dwarf);
	dwarf_end(state->shared_dwarf);
	elf_file_close(state->shared);
	elf_file_close(state->mini);
	elf_file_close(state->separate);
}

static const char *section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	const char *name = NULL;

	if (gelf_getshdr(section, header))
		name = elf_file_string(file, file->header.e_shstrndx, header->sh_name);
	return name ? name : "";
}

/* Unlike elf_file_section_named(), it does not read the contents. */
static bool has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));)
		if (strcmp(section_name(file, section, &header), name) == 0)
			return header.sh_type != SHT_NOBITS;
	return false;
}

static bool is_needed(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(needed_sections); i++)
		if (strcmp(name, needed_sections[i]) == 0)
			return true;
	return false;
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
static Dwarf *begin_dwarf(const struct elf_file *file)
{
	uint64_t bytes_left = DWARF_LIMIT_BYTES;
	GElf_Shdr header;

	if (!file || file->header.e_shstrndx == SHN_XINDEX ||
	    !elf_file_string(file, file->header.e_shstrndx, 0))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = section_name(file, section, &header);

		if (!libdw_may_read(name) ||
		    (is_needed(name) && take_room(section, &header, &bytes_left)))
			continue;
		header.sh_type = SHT_NOBITS;
		if (!gelf_update_shdr(section, &header))
			return NULL;
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

struct elf_file *module_debug_file(struct module *module)
{
	struct debug_file *state = module_part(&module->debug_file, sizeof(*state), release);

	if (!state->tried_separate && module->file && !has_section(module->file, ".debug_info"))
		state->separate = debug_file_search(module);
	state->tried_separate = true;
	return state->separate;
}

struct elf_file *module_mini_debug_file(struct module *module)
{
	struct debug_file *state = module_part(&module->debug_file, sizeof(*state), release);

	if (!state->tried_mini && module->file)
		state->mini = debug_file_unpack_mini(module->file);
	state->tried_mini = true;
	return state->mini;
}

Dwarf *module_dwarf(struct module *module)
{
	struct debug_file *state = module_part(&module->debug_file, sizeof(*state), release);
	struct elf_file *file;

	if (state->tried_dwarf || !module->file)
		return state->dwarf;
	state->tried_dwarf = true;
	file = module_debug_file(module) ? state->separate : module->file;
	state->shared = debug_file_search_shared(module, file);
	state->dwarf = begin_dwarf(file);
	state->shared_dwarf = state->dwarf ? begin_dwarf(state->shared) : NULL;
	if (state->shared_dwarf)
		dwarf_setalt(state->dwarf, state->shared_dwarf);
	return state->dwarf;
}
