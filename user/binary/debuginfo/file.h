/* The file that holds a module's DWARF and full symbol table. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/debuginfo/dwarf_strings.h"
#include "binary/module.h"

/* The separate debug file, found by build ID, debuglink or debuginfod; NULL if there is none. */
struct elf_file *module_debug_file(struct module *module);
/* The symbols that are packed into .gnu_debugdata (MiniDebugInfo); NULL if there are none. */
struct elf_file *module_mini_debug_file(struct module *module);
/* The module's own DWARF, else its debug file's; NULL if there is none. */
Dwarf *module_dwarf(struct module *module);
/* The strings of that DWARF, and of the dwz file that it shares. Only if there is DWARF. */
const dwarf_strings *module_dwarf_strings(struct module *module);
/* Whether it has DWARF that is packed with zstd, and this elfutils cannot unpack that. */
bool module_dwarf_is_packed(struct module *module);
