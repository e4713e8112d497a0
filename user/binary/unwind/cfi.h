/* Rules from the call frame information in .eh_frame and .debug_frame. */
#pragma once

#include "binary/unwind/frame_rule.h"

/* The rule's expressions live as long as the module. */
bool cfi_rule(struct module *module, const struct machine *machine, uint64_t address,
	      struct frame_rule *rule);
