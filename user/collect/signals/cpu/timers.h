/* The perf events that run the sampler on each CPU. */
#pragma once

#include "collect/kernel/perf_events.h"
#include "collect/kernel/skeleton.h"
#include "util/error.h"
#include "util/vec.h"

struct cpu_timer {
	struct bpf_link *link;
	int fd;	      /* the link's */
	__u64 period; /* as it began */
};

struct cpu_timers {
	double interrupt_ns; /* what one takes from a thread, beside the hook */
	VEC(struct cpu_timer) links;
	const struct counter_event *event; /* takes the stacks in the timer's place; or NULL */
};

/* `name` is the text of --event, or NULL. */
int cpu_timers_choose(struct cpu_timers *timers, const char *name, struct error *err);
void cpu_timers_configure(const struct cpu_timers *timers, struct perfbpf_bpf *bpf);
int cpu_timers_start(struct cpu_timers *timers, struct perfbpf_bpf *bpf, unsigned int hz,
		     struct error *err);
/* From now on a sample comes 2^halvings times more rarely, and counts that many times. */
void cpu_timers_set_rate(const struct cpu_timers *timers, struct perfbpf_bpf *bpf,
			 unsigned int halvings);
void cpu_timers_stop(struct cpu_timers *timers);
