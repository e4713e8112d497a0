/*
 * When stacks ran or waited, in bounded memory. A full log merges its older rows into longer
 * stretches, and then keeps a sample of each stretch's stacks. A stall stays a stretch of its own.
 */
#pragma once

#include "profile/profile.h"
#include "profile/stacks.h"

/* Every time here counts from the start of the window. */
struct stall_time {
	int64_t from_ns, to_ns;
	uint32_t cause; /* of its longest wait, or 0 */
};

typedef VEC(struct stall_time) stall_time_list;

/* Its amount lies somewhere in [from_ns, to_ns]. */
struct timed_row {
	int64_t from_ns, to_ns;
	uint32_t node;	 /* in the stack store */
	uint32_t source; /* this and the amount mean what the log's owner likes */
	double amount;
};

/* All zeroes but for `stalls` is a new one. */
struct timed_log {
	const stall_time_list *stalls;
	VEC(struct timed_row) rows; /* at most TIMED_LOG_ROWS */
};

/* Sets the stack, the wait and the seconds. False leaves the row out. */
typedef bool timed_row_namer(void *context, const struct timed_row *row, struct timed_stack *named);

/* It keeps the longest. */
void stall_times_add(stall_time_list *stalls, struct stall_time stall);

void timed_log_add(struct timed_log *log, struct timed_row row);
/* Moves the rows to profile->timed_stacks. */
void timed_log_report(struct timed_log *log, timed_row_namer *name, void *context,
		      struct profile *profile);
