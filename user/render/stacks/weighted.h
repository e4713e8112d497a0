/* Stacks with weights: what a view gives the formats that hold stacks. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

struct weighted_stack {
	const struct stack *stack;
	int64_t pid, tid;
	const struct stack_request *request; /* or NULL */
	int64_t count, weight;		     /* not negative, and their sums do not overflow */
	const char *leaf; /* a label to show beneath the innermost frame, or NULL */
	/* Filled by weighted_collect(); "" if no one row has the ids. A source may name the
	 * process. */
	const char *process, *thread;
};

struct weighted_stacks {
	VEC(struct weighted_stack) rows;
	struct profile labels; /* owns the texts that a source makes */
};

struct stack_source {
	const char *count_type, *weight_type, *weight_unit; /* in pprof's words */
	const char *period_type, *period_unit; /* NULL if they are those of the weight */
	int64_t folded_unit;		       /* the weight that folds to 1 */
	/* Why there is nothing to add, as a sentence; otherwise NULL. */
	const char *(*why_empty)(const struct profile *profile);
	void (*add)(const struct profile *profile, struct weighted_stacks *stacks);
};

/* How heap_source's reasons start when there were allocations that it has no figures for. */
#define HEAP_NOT_COUNTED "Allocations were not counted."
#define HEAP_ONLY_SHARES "The sample gives shares but no bytes."

extern const struct stack_source cpu_source, offcpu_source, wall_source, heap_source, live_source;
/* cpu_source, unless an event took the samples: then each of them weighs 1. */
struct stack_source sampled_source(const struct profile *profile);

struct weighted_stacks weighted_collect(const struct profile *profile,
					const struct stack_source *source);
void weighted_free(struct weighted_stacks *stacks);
/* "[cut]" or "[lost]", to stand for the missing outer frames; NULL if none is missing. */
const char *weighted_root(const struct weighted_stack *row);
/* An escaped copy of bounded length, for the caller to free. */
char *weighted_name(const char *name) __attribute__((returns_nonnull));

void write_folded(FILE *out, const struct profile *profile, const struct stack_source *source);
void write_pprof(FILE *out, const struct profile *profile, const struct stack_source *source);
