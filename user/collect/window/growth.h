/* Turns the threads' running totals into what they gained in one interval. */
#pragma once

#include "collect/target/thread_table.h"

/* All zeroes is a new one. */
struct thread_growth {
	struct thread_mark *marks;   /* each thread's totals at its last report */
	struct thread_table threads; /* what has happened in the present interval */
};

/* `known` has the processes' places. `last` if the thread has exited, or left the target. */
void thread_growth_take(struct thread_growth *growth, const struct thread_report *report,
			const struct thread_table *known, bool last);
/* Bounds its memory in an interval with very many exits. */
void thread_growth_fold(struct thread_growth *growth);
/* Begins the next interval. */
void thread_growth_restart(struct thread_growth *growth);
void thread_growth_free(struct thread_growth *growth);
