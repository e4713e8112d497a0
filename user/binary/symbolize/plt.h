/* The stubs through which a module calls other modules. No symbol covers them. */
#pragma once

#include "binary/symbolize/symbols.h"

struct plt_names *plt_names_read(const struct elf_file *file) __attribute__((returns_nonnull));
/* "write@plt", or NULL. `stubs` owns the text. */
const char *plt_name_at(struct plt_names *stubs, struct symbol_names *symbols, uint64_t address);
void plt_names_free(struct plt_names *stubs);
