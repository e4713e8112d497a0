/* The heap profile, in each of its modes. */
#pragma once

#include "collect/collect.h"
#include "collect/probes/outage.h"
#include "collect/signals/heap/bursts.h"
#include "collect/signals/snapshots/snapshots.h"
#include "collect/target/target.h"

struct heap_watch {
	enum heap_mode mode;
	const char *skipped; /* why nothing is probed */
	struct stacks *stacks;
	struct heap_probes probes;
	struct heap_bursts bursts;
	struct outage outage;
	uint64_t followed_ns;
	uint64_t mappings_seen;
	bool probed_late;
	uint64_t history_every_ns, next_history_ns;
};

bool heap_probes_throughout(enum heap_mode mode);
/* Before the programs load. Probes that stay throughout are given to `keeper`. */
void heap_configure(struct heap_watch *heap, struct perfbpf_bpf *bpf, struct stacks *stacks,
		    struct keeper *keeper, const struct collect_options *options);
/* Before the window opens. Fails if `exact` or `live` cannot be had. */
int heap_attach(struct heap_watch *heap, const struct target *target, struct error *err);
/* At every turn of the window's loop. */
void heap_follow_outages(struct heap_watch *heap, bool traced, uint64_t now_ns);
/* `busy_cores` is the target's use of CPU so far. Returns when to call again. */
uint64_t heap_step(struct heap_watch *heap, double busy_cores, uint64_t now_ns);
void heap_stop(struct heap_watch *heap, uint64_t now_ns);
/* After the requests are reported, or for a census at any time. */
void heap_report(struct heap_watch *heap, const struct thread_table *threads,
		 struct stack_names *names, struct profile *profile);
void heap_close(struct heap_watch *heap);
