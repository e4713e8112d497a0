/*
 * One view's totals since they were first asked for, as Go keeps them of allocations and waits.
 * They are collected for as long as someone goes on asking.
 */
#pragma once

#include "serve/pprof/profiler.h"

/* All zeroes is one that nobody has asked for. */
struct totals {
	struct order order;
	double until_s; /* it is forgotten then; 0 if it has been */
	double retry_s; /* after a failure */
};

/*
 * Starts or prolongs the collecting. `totals->order` then has the sum, and a remark on the last
 * window. False, with that remark as the reason, if the sum has stopped growing.
 */
bool totals_ask(struct totals *totals, struct profiler *profiler, const char *view,
		const struct stack_source *types);
/* For when the sum has been sent: one that has grown too large starts again from 0. */
void totals_trim(struct totals *totals);
void totals_step(struct totals *totals, struct profiler *profiler);
void totals_forget(struct totals *totals, struct profiler *profiler);
