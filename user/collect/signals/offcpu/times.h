/*
 * When the waits were. Their stacks are sampled too seldom to tell, so whenever perfbpf is awake
 * anyway it looks at the causes: their histograms say how long the waits were that have ended
 * since.
 */
#pragma once

#include "collect/signals/offcpu/table.h"

struct wait_times {
	const struct window *window;
	struct allowance allowance;
	int64_t looked_ns;		  /* like every time here, from the start of the window */
	VEC(struct seen_cause) causes;	  /* by index */
	VEC(struct ended_waits) unplaced; /* long ones, until a stall can have been reported */
	VEC(struct known_end) wakes;	  /* of long waits, lately */
	/* Apart, or a pool's idle threads would crowd the others out of a full log. */
	struct timed_log on_path, off_path;
};

void wait_times_init(struct wait_times *times, const struct window *window);
/* Any snapshot of a wait or of a wake, and its node in the stack store. */
void wait_times_take(struct wait_times *times, const struct stack_record *record, uint32_t node);
/* Looks, if that is due. */
void wait_times_step(struct wait_times *times, uint64_t now_ns);
/* Also right before and after the window closes, which ends the waits that are open. */
void wait_times_look(struct wait_times *times);
/* Adds those that are not idle to profile->timed_stacks. */
void wait_times_report(struct wait_times *times, const struct wait_indexes *indexes,
		       struct stack_names *names, struct profile *profile);
void wait_times_free(struct wait_times *times);
