/* --heap sampled: probes one process at a time, for as long as the allowed overhead pays for. */
#pragma once

#include "collect/signals/heap/probes.h"
#include "collect/signals/heap/sites.h"
#include "collect/window/window.h"

struct heap_bursts {
	struct window *window;
	struct heap_probes *probes;
	struct heap_sites *sites;
	double overhead;	    /* a share of the target's CPU time */
	double probe_ns;	    /* what one hit costs */
	struct allowance allowance; /* in ns of the target's CPU time */
	struct bursts plan;
	bool is_open;
	uint64_t began_ns, next_step_ns;
	uint64_t attaching_ns; /* what the last burst took to begin */
	uint64_t lease_ends_ns;
	int64_t hits_paid;
	struct keeper keeper;
	size_t processes;	    /* that the one being probed was chosen among */
	struct cpu_counts counts;   /* when the burst began */
	double open_ns, probing_ns; /* of all bursts: their length, and the probes' part of it */
};

/* Returns when to call again. */
uint64_t heap_bursts_step(struct heap_bursts *bursts, uint64_t now_ns);
/* Ends the burst, if there is one. */
void heap_bursts_finish(struct heap_bursts *bursts);
