/* The text of DWARF attributes. libdw hands out a string even if its section ends before it does.
 */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf/file.h"

struct string_span {
	uintptr_t first, last_nul;
};

/* Where in memory a string may start. */
typedef VEC(struct string_span) dwarf_strings;

/* Adds the sections of a file that libdw has opened. */
void dwarf_strings_add(dwarf_strings *strings, const struct elf_file *file);
/* NULL if `attribute` is NULL or holds no whole string. */
const char *dwarf_strings_text(const dwarf_strings *strings, Dwarf_Attribute *attribute);
