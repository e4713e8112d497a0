/* The DWARF expressions of call frame information. */
#pragma once

#include <elfutils/libdw.h>

#include "binary/unwind/machine.h"

/* The value left on top of the stack. The number of steps is bounded. */
enum step_outcome expression_evaluate(const Dwarf_Op *ops, size_t count,
				      const struct frame_state *state, uint64_t cfa,
				      uint64_t *value);
