/*
 * Profiles on demand. All who wait share one collection, in a child; another child renders it. If
 * some need more, the next collection takes over without a gap, and their windows are added up.
 * Nothing here blocks: profiler_step() moves things on.
 */
#pragma once

#include "serve/job/arguments.h"
#include "serve/pprof/order.h"

#define PROFILER_MAX_S 120

struct profiler {
	const struct collect_options *options;
	pid_list members;
	order_list orders;
	struct job next, current, ended; /* collections */
	struct job rendering;		 /* of the one that has ended */
	const char *view;		 /* that is being rendered */
	VEC(struct job) killed;		 /* and not yet gone */
	double opened_s;		 /* of the current window; 0 until then */
	double started_s, startup_s; /* of the latest collection; until the current one opened */
	double expects_until_s;	     /* a client whose order repeats */
	bool next_failed;
	uint64_t collections;
};

/* Keeps up with the target's processes. */
void profiler_observe(struct profiler *profiler, const struct profile *interval);
/* The order stays the caller's, who must withdraw it. */
void profiler_place(struct profiler *profiler, struct order *order);
void profiler_withdraw(struct profiler *profiler, const struct order *order);
void profiler_step(struct profiler *profiler);
bool profiler_has_children(const struct profiler *profiler);
void profiler_close(struct profiler *profiler);
