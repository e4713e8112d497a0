/* Where distributions and build tools leave debug files. A file is taken only if it matches. */
#pragma once

#include "binary/module.h"

/* Lets functions_read() see the symbols that were stripped from `file`. False if none are found. */
bool debug_file_attach_symbols(struct elf_file *file, int root_fd);

/* These give NULL, or a file for the caller to close. */
struct elf_file *debug_file_search(const struct module *module);
/* The file into which dwz moved the DWARF that `file` shares with others. */
struct elf_file *debug_file_search_shared(const struct module *module, const struct elf_file *file);
/* The symbols that are packed into .gnu_debugdata. */
struct elf_file *debug_file_unpack_mini(const struct elf_file *file);
