/* MiniDebugInfo: an ELF file of symbols, packed with xz into the section .gnu_debugdata. */
#pragma once

#include "binary/elf/file.h"

/* NULL, or a file for the caller to close. */
struct elf_file *debug_file_unpack_mini(const struct elf_file *file);
