/* Where an allocator's probes go. */
#pragma once

#include "binary/allocators/code.h"

/* Both set the plan's obstacle if a probe has no safe place. */
void allocator_probe_entries(struct allocator_code *code, struct heap_plan *plan);
void allocator_probe_returns(struct allocator_code *code, struct heap_plan *plan);
