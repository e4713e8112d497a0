/* The kernel side cannot read the memory of a thread that was asleep before perfbpf came. */
#pragma once

#include "collect/stacks/store.h"

/* A copy of a SNAPSHOT_SLEEPER record, with the rest read from the process. The caller frees it. */
struct stack_record *sleeper_complete(struct stack_store *store, const struct stack_record *record,
				      struct vm_wait *wait);
