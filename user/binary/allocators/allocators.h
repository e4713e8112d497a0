/* Finds a module's allocation functions and wrappers, and the cheapest safe places for probes. */
#pragma once

#include "binary/allocators/plan.h"

/* `live` adds the probes of frees and returns. Quick for a module that has none of these. */
void heap_plan_make(struct module *module, bool live, struct heap_plan *plan);
void heap_plan_free(struct heap_plan *plan);
