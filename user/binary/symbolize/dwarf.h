/* Files, lines and inlined calls from a module's DWARF. */
#pragma once

#include "binary/module.h"

/*
 * Fills at most MAX_INLINE_DEPTH frames, innermost first. The last is the function that the others
 * were inlined into, and is called `symbol` unless that is NULL. 0 if it has no name at all.
 */
size_t dwarf_names_at(struct module *module, uint64_t address, const char *symbol,
		      struct source_frame *frames);
