#include "binary/elf/functions.h"

#include <string.h>

#include "util/bisect.h"
#include "util/prefix.h"

#define FUNCTION_LIMIT (4u << 20)

/* A table of names that ends in a NUL, or NULL. Its names then need no check of their own. */
static const char *whole_names(const struct elf_file *file, size_t section, size_t *size)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(file->elf, section), &header) || !header.sh_size ||
	    !elf_file_string(file, section, header.sh_size - 1))
		return NULL;
	*size = header.sh_size;
	return elf_file_string(file, section, 0);
}

static size_t table_bytes(const struct elf_file *file, uint32_t table)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == table)
			return header.sh_size;
	return 0;
}

static void read_table(const struct elf_file *file, uint32_t table, name_filter wanted,
		       const void *context, function_vec *functions)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_section_of_type(file, table, &header);
	size_t names_size = 0;
	const char *names = data ? whole_names(file, header.sh_link, &names_size) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && functions->len < FUNCTION_LIMIT && gelf_getsym(data, i, &symbol);
	     i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		const char *name;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
			continue;
		name = names && symbol.st_name < names_size
			       ? names + symbol.st_name
			       : elf_file_string(file, header.sh_link, symbol.st_name);
		if (name && (!wanted || wanted(name, context)))
			*vec_push(functions) = (struct function){
				.name = name,
				.address = symbol.st_value,
				.size = symbol.st_size,
				.is_resolver = type == STT_GNU_IFUNC,
			};
	}
}

COMPARISON(by_address_then_size, struct function,
	   ASCENDING(a->address, b->address) ?: ASCENDING(a->size, b->size))

void functions_read_some(const struct elf_file *file, name_filter wanted, const void *context,
			 function_vec *functions)
{
	read_table(file, SHT_SYMTAB, wanted, context, functions);
	/* A full .symtab repeats .dynsym. */
	if (!wanted || !functions->len ||
	    table_bytes(file, SHT_SYMTAB) <= table_bytes(file, SHT_DYNSYM))
		read_table(file, SHT_DYNSYM, wanted, context, functions);
	if (file->extra_symbols)
		read_table(file->extra_symbols, SHT_SYMTAB, wanted, context, functions);
	vec_sort(functions, by_address_then_size);
}

void functions_read(const struct elf_file *file, function_vec *functions)
{
	functions_read_some(file, NULL, NULL, functions);
}

const struct function *function_at(const function_vec *functions, uint64_t address)
{
	size_t end = bisect(i, functions->len, functions->items[i].address <= address);
	const struct function *before = end ? &functions->items[end - 1] : NULL;

	return before && address - before->address < before->size ? before : NULL;
}

bool function_is_named(const struct function *function, const char *name)
{
	const char *suffix = after_prefix(function->name, name);

	if (!suffix)
		return false;
	if (*suffix == '\0' || *suffix == '@')
		return true;
	return (after_prefix(suffix, ".constprop.") || after_prefix(suffix, ".isra.") ||
		after_prefix(suffix, ".lto_priv.")) &&
	       !strstr(suffix, ".cold");
}

const struct function *function_named(const function_vec *functions, const char *name)
{
	return vec_find(function, functions, function_is_named(function, name));
}

static bool has_name(const char *name, const void *wanted)
{
	return function_is_named(&(struct function){ .name = name }, wanted);
}

bool elf_file_has_function(const struct elf_file *file, const char *name)
{
	AUTO_VEC function_vec functions = { 0 };

	functions_read_some(file, has_name, name, &functions);
	return functions.len;
}
