/* One readable name for each function in a module's symbol tables. */
#pragma once

#include "binary/module.h"

/* NULL if no symbol covers the address. The module, which must have a file, owns the text. */
const char *symbol_name_at(struct module *module, uint64_t address);
