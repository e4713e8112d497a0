/* The table of functions that every Go program carries, even when it is stripped. */
#pragma once

#include "binary/runtime_hooks.h"

/* NULL if the file is not Go, or its table is damaged. The file must outlive the result. */
struct code_table *go_table_read(const struct elf_file *file);
/* One of the runtime's own functions, which come first, in such a table. */
bool go_table_find(struct code_table *code, const char *name, uint64_t *address, uint64_t *size);
