/* Picks the rule for each address of a module from its sources, and caches it. */
#pragma once

#include "binary/unwind/frame_rule.h"

/* For an interrupted pc, or else the byte before a return address. RULE_NONE without a file. */
void unwind_rule_find(const struct machine *machine, const struct code_location *location,
		      bool interrupted, struct frame_rule *rule);
