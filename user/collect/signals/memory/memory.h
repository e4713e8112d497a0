/* The target's resident memory over the window. */
#pragma once

#include "collect/collect.h"
#include "collect/kernel/skeleton.h"

struct memory_watch;

struct pid_list {
	VEC(pid_t) pids;
};

struct memory_watch *memory_watch_open(const struct collect_options *options);
/* Whether a sample is due. `now_ns` is CLOCK_MONOTONIC. */
bool memory_watch_due(const struct memory_watch *watch, uint64_t now_ns);
/* `living` has the target's processes of the moment. Also called at both edges of the window. */
void memory_watch_sample(struct memory_watch *watch, const struct pid_list *living,
			 uint64_t now_ns);
/* The processes must be reported already. */
void memory_watch_report(struct memory_watch *watch, struct profile *profile);
void memory_watch_close(struct memory_watch *watch);
/* Without a watch: reads the counters of the profile's processes, and estimates their sum. */
void memory_read_now(struct profile *profile);
