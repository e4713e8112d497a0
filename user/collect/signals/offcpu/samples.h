/* The sampled stacks of waits and of their wakers, until the window ends. */
#pragma once

#include "collect/window/window.h"

struct wait_sample {
	struct snapshot_subject subject;
	uint32_t node; /* in the stack store */
	uint32_t label;
	char name[NAME_SIZE + 1];
	struct code_location lock; /* if it is a global variable; else it has no module */
};

struct wait_samples {
	VEC(struct wait_sample) rows;
	size_t labelled; /* the first so many */
	const struct marks *marks;
	int64_t dropped;
	const struct bpf_map *sites; /* the kernel side's `wait_sites` */
};

struct wait_sample_run {
	const struct wait_sample *items;
	size_t len;
};

/* Returns its node in the store, or NO_INDEX. */
uint32_t wait_samples_add(struct wait_samples *samples, struct stack_store *store,
			  const struct stack_record *record);
/* Those whose requests have ended. */
void wait_samples_label(struct wait_samples *samples, const struct window *window);

/* Call it once, before wait_samples_of. */
void wait_samples_sort(struct wait_samples *samples);
/* One cause's samples of wakes, or of waits, by ascending weight. */
struct wait_sample_run wait_samples_of(const struct wait_samples *samples, uint32_t cause,
				       bool wakes);
