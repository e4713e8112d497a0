/*
 * --heap sampled: probes one process at a time, for as long as the allowed overhead pays for. Time
 * is cut into periods. Each is fixed before it begins, and has one burst at a random moment.
 */
#pragma once

#include "collect/signals/heap/choice.h"
#include "collect/signals/heap/probes.h"
#include "collect/signals/heap/sites.h"
#include "collect/window/window.h"

/* The kernel side's counts at one moment of a burst. */
struct burst_mark {
	uint64_t at_ns;
	double hits, runs, requests;
};

struct heap_bursts {
	struct window *window;
	struct heap_probes *probes;
	struct heap_sites *sites;
	double overhead;	    /* a share of the target's CPU time */
	double probe_ns;	    /* what one hit costs */
	struct allowance allowance; /* in ns of the target's CPU time */
	struct bursts plan;
	bool is_open;
	bool has_settled; /* the bursts have stopped growing from the first one's length */
	uint64_t next_step_ns;
	uint64_t attaching_ns; /* what the last burst took to begin */
	uint64_t lease_ends_ns;
	double cost_share; /* of a burst's length, on a moving average */
	double hits_paid;
	uint64_t changes_paid_ns;
	struct keeper keeper;
	process_cpu_vec processes;
	pid_t pid;			 /* that is being probed */
	double chance;			 /* that it had */
	struct burst_mark began, looked; /* the second is the last look that let it go on */
	/* Sums over all bursts. */
	double hits, pace_setting_hits;
	double blind_ns; /* how old a process had to be, to be seen in the middle of one */
};

/* Returns when to call again. */
uint64_t heap_bursts_step(struct heap_bursts *bursts, uint64_t now_ns);
/* Ends the burst, if there is one. */
void heap_bursts_finish(struct heap_bursts *bursts);
void heap_bursts_free(struct heap_bursts *bursts);
