/* The rules. docs/doctor.md says when each one fires. */
#pragma once

#include "analyze/findings/rule.h"

void find_lock_contention(struct profile *profile);
void find_lock_overhead(struct profile *profile);
void find_allocation_churn(struct profile *profile);
void find_tiny_io(struct profile *profile);
void find_sync_per_request(struct profile *profile);
void find_connection_per_request(struct profile *profile);
void find_failing_syscalls(struct profile *profile);
void find_busy_polling(struct profile *profile);
void find_leak(struct profile *profile);

void find_slow_upstream(struct profile *profile);
void find_major_faults(struct profile *profile);
void find_saturated_thread(struct profile *profile);
void find_throttling(struct profile *profile);
void find_starvation(struct profile *profile);
void find_tight_budgets(struct profile *profile);
void find_gc_pauses(struct profile *profile);
void find_cache_misses(struct profile *profile);
void find_branch_misses(struct profile *profile);
void find_long_wait(struct profile *profile);
