/* Hardware counters, by process. */
#pragma once

#include "collect/kernel/counter_sums.h"
#include "collect/kernel/skeleton.h"
#include "collect/target/thread_table.h"
#include "util/error.h"

struct counter_watch {
	struct perfbpf_bpf *bpf; /* NULL if no counter could be opened */
	int *fds;		 /* at COUNTERS * cpu + counter; negative where there is none */
	unsigned int cpus;	 /* one more than the highest that is online */
	struct counter_health health[COUNTERS];
};

/* Opens each counter that every online CPU has. Returns a bit for each, by enum counter. */
__u32 counters_open(struct counter_watch *watch, const char *possible_path, const char *pmu_root);
/* Opens the counters that this machine has. Without any, none of their programs is loaded. */
void counters_configure(struct counter_watch *watch, struct perfbpf_bpf *bpf);
int counters_attach(struct counter_watch *watch, struct error *err);
void counters_start(struct counter_watch *watch);
/* Moves the sums of processes that have exited to the thread table. */
void counters_drain(struct counter_watch *watch, struct thread_table *threads);
void counters_stop(struct counter_watch *watch);
/* Fills the target's counters, and each member's. */
void counters_report(struct counter_watch *watch, struct thread_table *threads,
		     struct profile *profile);
void counters_close(struct counter_watch *watch);
