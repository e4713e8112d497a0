/* The table of rules. docs/doctor.md says when each one fires. */
#pragma once

#include "analyze/findings/rule.h"

/* They run in this order. The last takes the waits that no other rule has named. */
/* clang-format off */
#define RULES \
	find_deadlock, \
	find_hang, \
	find_overload, \
	find_exhausted_pool, \
	find_stalls, \
	find_slow_clients, \
	find_n_plus_one, \
	find_blocked_loop, \
	find_gil_contention, \
	find_lock_contention, \
	find_lock_overhead, \
	find_allocation_churn, \
	find_tiny_io, \
	find_sync_per_request, \
	find_disk_behind_lock, \
	find_connection_per_request, \
	find_failing_syscalls, \
	find_busy_polling, \
	find_leak, \
	find_fragmentation, \
	find_slow_upstream, \
	find_major_faults, \
	find_saturated_thread, \
	find_throttling, \
	find_starvation, \
	find_tight_limits, \
	find_gc_pauses, \
	find_cache_misses, \
	find_branch_misses, \
	find_long_wait
/* clang-format on */

typedef void finding_rule(struct profile *profile);

finding_rule RULES;
