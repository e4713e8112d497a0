/* Merges the kernel side's causes into the profile's waits. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "collect/signals/offcpu/parked.h"
#include "collect/signals/offcpu/samples.h"
#include "collect/stacks/names.h"
#include "collect/target/thread_table.h"

struct wait_indexes {
	int64_t of_cause[CAUSES]; /* into profile->waits, or NO_WAIT */
};

/* The processes must be reported already: a wait that its stack shows to be a lock's moves time. */
void wait_table_report(const struct perfbpf_bpf *bpf, struct wait_samples *samples,
		       struct parked_tasks *parked, const struct thread_table *threads,
		       struct stack_names *names, struct wait_indexes *indexes,
		       struct profile *profile);
