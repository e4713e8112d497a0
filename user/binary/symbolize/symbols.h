/* One readable name for each function in a module's symbol tables. */
#pragma once

#include "binary/module.h"

struct symbol_names *symbol_names_read(struct module *module) __attribute__((returns_nonnull));
/* NULL if no symbol covers the address. `symbols` owns the text. */
const char *symbol_name_at(struct symbol_names *symbols, uint64_t address);
void symbol_names_free(struct symbol_names *symbols);
