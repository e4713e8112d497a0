/* Opens the counters on every online CPU, and starts and stops their reading. */
#pragma once

#include "collect/kernel/counter_sums.h"
#include "collect/kernel/skeleton.h"
#include "util/error.h"

struct counter_set {
	struct perfbpf_bpf *bpf; /* NULL if no counter could be opened */
	int *fds;		 /* at COUNTERS * cpu + counter; negative where there is none */
	unsigned int cpus;	 /* one more than the highest that is online */
	struct counter_health health[COUNTERS];
};

/* Opens each counter that every online CPU has. Returns a bit for each, by enum counter. */
__u32 counters_open(struct counter_set *set, const char *possible_path, const char *pmu_root);
/* Opens the counters that this machine has. Without any, none of their programs is loaded. */
void counters_configure(struct counter_set *set, struct perfbpf_bpf *bpf);
int counters_attach(struct counter_set *set, struct error *err);
void counters_run(const struct counter_set *set, bool running);
void counters_close(struct counter_set *set);
