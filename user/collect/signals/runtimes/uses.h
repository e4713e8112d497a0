/* Lists the runtimes that were recognized, and says why any has no names. */
#pragma once

#include "collect/stacks/spaces.h"

void runtime_uses_report(const struct spaces *spaces, struct profile *profile);
/* NULL if it has no row. */
struct runtime_use *runtime_use_of(struct profile *profile, const struct vm_outcome *outcome);
