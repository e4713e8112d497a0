/* Goroutines that are parked with a request in hand, found by looking at them now and then. */
#pragma once

#include "collect/stacks/names.h"
#include "collect/window/window.h"

/* One wait of one goroutine, as far as the looks have seen it. */
struct parked_wait {
	uint32_t row;
	uint64_t first_seen_ns, last_seen_ns;
	double seconds;
};

/* Some of what the looks find is traced to its request. */
struct parked_sample {
	uint32_t row, label;
	uint32_t mark; /* until it has a label */
	double seconds;
};

struct parked_tasks {
	struct allowance allowance;
	uint64_t looked_ns, due_ns;
	struct key_table rows; /* of struct parked_row */
	VEC(double) seconds;   /* by row */
	struct key_table wait_keys;
	VEC(struct parked_wait) waits; /* by index in `wait_keys` */
	VEC(struct parked_sample) unlabelled;
	struct key_table label_keys;
	VEC(struct parked_sample) labelled; /* by index in `label_keys` */
	const struct marks *marks;
	struct timed_log times; /* its sources are rows */
	VEC(uint32_t) reported; /* by row: its index in profile->stacks, or NO_INDEX */
};

typedef VEC(struct wait) wait_list;

void parked_tasks_init(struct parked_tasks *parked, const struct window *window);
/* Looks if that is due, and returns when it next will be. */
uint64_t parked_tasks_step(struct parked_tasks *parked, struct window *window, uint64_t now_ns);
/* Those whose requests have ended. */
void parked_tasks_label(struct parked_tasks *parked, const struct window *window);

/* A wait for each stack that holds a request, with its reason, its seconds and that stack. */
wait_list parked_tasks_report(struct parked_tasks *parked, struct stack_names *names,
			      struct profile *profile);
/* Once those waits are in the profile, adds them to its timed_stacks. */
void parked_tasks_report_times(struct parked_tasks *parked, struct profile *profile);
void parked_tasks_free(struct parked_tasks *parked);
