/* Who is to blame for the waits for each lock, and what they were doing. */
#pragma once

#include "collect/signals/offcpu/held_locks.h"
#include "collect/signals/offcpu/table.h"

/* Both need profile->waits. The first fills each lock's `holders`, and `behind` by them. */
void holders_report(const struct wait_samples *samples, const struct held_locks *locks,
		    const struct wait_indexes *indexes, struct stack_names *names,
		    struct profile *profile);
void deadlocks_report(const struct held_locks *locks, const struct wait_indexes *indexes,
		      struct profile *profile);
