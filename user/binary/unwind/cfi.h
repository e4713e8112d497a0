/* Rules from the call frame information in .eh_frame and .debug_frame. */
#pragma once

#include "binary/unwind/frame_rule.h"

/* All zeroes is one that has loaded nothing yet. */
struct cfi_tables {
	Dwarf_CFI *eh_frame, *debug_frame;
	Elf *whole_file; /* holds eh_frame if the module has no such section */
	bool tried_eh_frame, tried_debug_frame;
};

/* The rule's expressions live as long as the tables and the module. */
bool cfi_rule(struct cfi_tables *tables, struct module *module, const struct machine *machine,
	      uint64_t address, struct frame_rule *rule);
void cfi_tables_free(struct cfi_tables *tables);
