/* The stubs through which a module calls other modules. No symbol covers them. */
#pragma once

#include "binary/module.h"

/* "write@plt", or NULL. The module, which must have a file, owns the text. */
const char *plt_name_at(struct module *module, uint64_t address);
