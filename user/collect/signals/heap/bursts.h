/* --heap sampled: probes one process at a time, for as long as the budget has been earned. */
#pragma once

#include "collect/signals/heap/probes.h"
#include "collect/signals/heap/sites.h"

struct heap_bursts {
	double budget;
	double probe_ns;     /* what one hit costs */
	double allowance_ns; /* of CPU time that the probes may still take */
	uint64_t earned_until_ns;
	uint64_t length_ns, began_ns, next_step_ns;
	uint64_t attaching_ns; /* what the last burst took to begin */
	uint64_t lease_ends_ns;
	int64_t hits_paid;
	struct keeper keeper;
	pid_t pid;		    /* being probed, or 0 */
	size_t processes;	    /* that it was chosen among */
	struct cpu_counts counts;   /* when the burst began */
	double open_ns, probing_ns; /* of all bursts: their length, and the probes' part of it */
};

/* `busy_cores` is the target's use of CPU so far. Returns when to call again. */
uint64_t heap_bursts_step(struct heap_bursts *bursts, struct heap_probes *probes,
			  struct heap_sites *sites, const struct spaces *spaces, double busy_cores,
			  uint64_t now_ns);
/* Ends the burst, if there is one. */
void heap_bursts_finish(struct heap_bursts *bursts, struct heap_probes *probes,
			struct heap_sites *sites);
