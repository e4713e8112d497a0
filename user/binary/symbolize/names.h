/* Functions, files and lines for addresses in a module. */
#pragma once

#include "binary/module.h"

/* Fills at most MAX_INLINE_DEPTH frames, innermost first. 0 if no symbol covers the address. */
size_t module_names(struct module *module, uint64_t address, struct source_frame *frames);
