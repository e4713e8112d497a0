/* Where functions begin in a file without symbols, by the index of its call frame information. */
#pragma once

#include "binary/elf/file.h"

/* False if no function's description covers `address`. */
bool function_bounds(const struct elf_file *file, uint64_t address, uint64_t *start,
		     uint64_t *size);
/* The start of the function that holds `address`; the address itself if that is not known. */
uint64_t function_start(const struct elf_file *file, uint64_t address);
/* The largest stretch of code that no description covers. */
bool widest_gap_between_functions(const struct elf_file *file, uint64_t *start, uint64_t *size);
