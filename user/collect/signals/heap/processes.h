/* Each process's part of the heap profile. */
#pragma once

#include "collect/signals/heap/table.h"
#include "collect/signals/heap/unprobed.h"

/* What the totals rest on. */
struct heap_coverage {
	const struct heap_sites *sites;
	const struct unprobed *unprobed;
	const struct heap_scaling *scaling;
	const char *why_unknown; /* of the totals, or NULL */
	bool throughout;	 /* every call is probed */
};

/* Fills the heap of each row of profile->processes. */
void heap_processes_report(const struct heap_coverage *coverage, const struct perfbpf_bpf *bpf,
			   const struct thread_table *threads, struct profile *profile);
