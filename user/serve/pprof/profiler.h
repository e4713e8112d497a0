/*
 * Profiles on demand. All who wait share one collection, in a child; another child renders it.
 * Nothing here blocks: profiler_step() moves things on.
 */
#pragma once

#include "serve/job/arguments.h"

#define PROFILER_MAX_S 120
#define PROFILER_MAX_ORDERS 16

enum order_state {
	ORDER_WAITING,
	ORDER_COLLECTED,
	ORDER_READY,
	ORDER_FAILED,
};

struct order {
	const char *view; /* a --view that has stacks */
	/* The window that it asks for, and the longest that it will sit through for others. */
	double seconds, at_most_s;

	enum order_state state;
	double from_s;	     /* when a window was first open for it; 0 until then */
	int pprof;	     /* once ready: a file, for the caller to close */
	struct error remark; /* why it failed, or why the profile is empty */
};

struct profiler {
	const struct collect_options *options;
	pid_list members;
	VEC(struct order *) orders;
	struct job collection, rendering;
	const char *view; /* that is being rendered */
	enum {
		PROFILER_IDLE,
		PROFILER_STARTING,
		PROFILER_COLLECTING,
		PROFILER_ENDING,
		PROFILER_ABANDONING,
		PROFILER_RENDERING,
	} state;
	double opened_s, ended_s;
	uint64_t collections;
};

/* Keeps up with the target's processes. */
void profiler_observe(struct profiler *profiler, const struct profile *interval);
/* False if too many wait. The order stays the caller's, who must withdraw it. */
bool profiler_place(struct profiler *profiler, struct order *order);
void profiler_withdraw(struct profiler *profiler, const struct order *order);
void profiler_step(struct profiler *profiler);
void profiler_close(struct profiler *profiler);
