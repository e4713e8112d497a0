/* The table of functions that every Go program carries, even when it is stripped. */
#pragma once

#include "binary/runtime_hooks.h"

/* NULL if the file is not Go, or its table is damaged. The file must outlive the result. */
struct code_table *go_table_read(const struct elf_file *file);
