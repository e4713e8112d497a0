#include "binary/debuginfo/dwarf_strings.h"

#include <string.h>

#include "util/alloc.h"

static const char *const string_sections[] = { ".debug_str", ".debug_info", ".debug_line_str" };

void dwarf_strings_add(dwarf_strings *strings, const struct elf_file *file)
{
	for (size_t i = 0; i < ARRAY_LEN(string_sections); i++) {
		GElf_Shdr header;
		const Elf_Data *data =
			elf_getdata(elf_file_find_section(file, string_sections[i], &header), NULL);
		const void *nul =
			data && data->d_buf ? memrchr(data->d_buf, 0, data->d_size) : NULL;

		if (nul)
			*vec_push(strings) =
				(struct string_span){ (uintptr_t)data->d_buf, (uintptr_t)nul };
	}
}

const char *dwarf_strings_text(const dwarf_strings *strings, Dwarf_Attribute *attribute)
{
	const char *text = dwarf_formstring(attribute);

	vec_for_each(span, strings)
		if ((uintptr_t)text >= span->first && (uintptr_t)text <= span->last_nul)
			return text;
	return NULL;
}
