/* What one client wants of the profiler, and what it has been given so far. */
#pragma once

#include "render/stacks/pprof_sum.h"
#include "util/error.h"

enum order_state {
	ORDER_WAITING,
	ORDER_COLLECTED, /* its last window has ended */
	ORDER_READY,
	ORDER_FAILED,
};

struct order {
	const char *view; /* a --view that has stacks */
	const struct stack_source *types;
	/*
	 * The time that it asks for, and the longest that it will sit through for others. With
	 * INFINITY it stands, and its sum is cumulative.
	 */
	double seconds, at_most_s;
	bool repeats; /* its client will be back at once, and must miss nothing in between */

	enum order_state state;
	double from_s;	       /* when its seconds began; 0 until then */
	bool has_ended_window; /* which is yet to be rendered for it */
	bool is_broken;	       /* it has failed, and had no window since */
	/* Once it is ready, it has one of these. A single window needs no sum. */
	int pprof;
	struct pprof_sum *sum;
	struct error remark; /* why it failed, or why its last window was empty */
};

typedef VEC(struct order *) order_list;

bool order_stands(const struct order *order);
/* Whether its last window was one in which allocations could not be counted. */
bool order_is_uncounted(const struct order *order);
/* Takes the pprof file of a window that has ended, and what was said of it. */
void order_add_window(struct order *order, int pprof, const struct error *remark);
void order_fail(struct order *order, const struct error *why);
void order_free(struct order *order);
