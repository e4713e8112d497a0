/* The state behind collect.h. */
#pragma once

#include "collect/collect.h"
#include "collect/probes/tracers.h"
#include "collect/window/signal.h"

struct collector {
	struct window window;
	VEC(struct signal_instance) signals;
	struct profile *profile;
	struct ring_buffer *exits;
	struct tracers tracers;
	size_t alarms_index, wake_index; /* in window.polled */
	uint64_t created_ns;
	struct allowance scans; /* for tasks that have moved between cgroups */

	uint64_t next_interval_ns;
	double interval_start_s;      /* in the window */
	struct cpu_counts counts;     /* at that time */
	struct profile last_interval; /* from the window's end until the caller takes it */
};

/* Visits the signals that have that member. */
#define for_each_signal(each, collector, member)                                                   \
	vec_for_each(each, &(collector)->signals)                                                  \
		if ((each)->signal->member)
