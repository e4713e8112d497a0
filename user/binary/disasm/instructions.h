/* Decodes a file's code, whichever its processor. */
#pragma once

#include "binary/disasm/instruction_set.h"

/* NULL if the file's code cannot be read. */
const struct instruction_set *instruction_set_of(const struct elf_file *file);
/* Decodes from `address` on. False unless the instructions fill exactly `size` bytes. */
bool instructions_decode(const struct elf_file *file, uint64_t address, size_t size,
			 instruction_vec *instructions);
