/* The closest that the target comes to each of its limits during the window. */
#pragma once

#include "collect/signals/limits/stack.h"
#include "collect/signals/memory/memory.h"

/* All zeroes is a new one. */
struct budget_watch {
	struct limits_reader reader;
	struct limits closest;
	uint64_t first_ns, spent_ns;
	size_t next; /* where the next sample starts in the list of processes */
	bool met_target;
};

/*
 * Does nothing while earlier samples have used up their share of the time, unless it is the
 * `last`. `command` is the process that perfbpf has forked, or 0.
 */
void budgets_sample(struct budget_watch *watch, const struct pid_list *living, pid_t command,
		    struct deep_stacks *stacks, bool last);
/* The processes and the memory must be reported already. */
void budgets_report(const struct budget_watch *watch, struct deep_stacks *stacks,
		    const struct thread_table *threads, struct profile *profile);
void budgets_close(struct budget_watch *watch);
