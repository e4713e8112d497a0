/* What the collector lends to every signal: the target, the programs and the time. */
#pragma once

#include <poll.h>

#include "collect/kernel/loader.h"
#include "collect/probes/marker_search.h"
#include "collect/probes/outage.h"
#include "collect/stacks/sample_log.h"
#include "collect/target/access.h"
#include "collect/target/target.h"
#include "collect/traces/batches.h"
#include "collect/traces/marks.h"
#include "collect/window/growth.h"
#include "collect/window/pacer.h"

struct snapshot_listener {
	void (*take)(void *context, const struct stack_record *record);
	void *context;
};

struct window {
	struct target target;
	struct thread_table threads; /* with the totals of those that have exited */
	struct thread_growth growth; /* of the present interval */
	struct access_denials denials;
	struct kernel_features features;
	struct perfbpf_bpf *bpf;
	struct pacer pacer;
	double dispatch_ns;	/* see hook_cost_ns() */
	double marker_probe_ns; /* a hit of --request or --tls */
	uint64_t opened_ns;	/* 0 until then */
	bool endless;		/* it gives only intervals, so nothing need be kept for its end */
	bool shows_intervals;	/* the caller takes them, with collector_interval() */
	bool needs_restart;	/* a signal has run out of room */
	bool traced;	   /* a debugger is attached, or has come and gone since the last step */
	double busy_cores; /* the target's use of CPU so far */
	VEC(struct pollfd) polled; /* any of these brings the next step forward */

	/* For the probes that an option keeps in throughout. Their loss ends the window. */
	struct keeper keeper;
	struct outage outage;
	const char *uprobe_option; /* the first such that places uprobes, or NULL */

	/* What the signal of endpoints finds out for others. */
	struct batches batches;
	struct marks marks;

	/* Only while the signal of snapshots runs. */
	struct stack_store stacks;
	struct sample_log samples;
	VEC(struct snapshot_listener) listeners;
};

double window_elapsed_s(const struct window *window);
/*
 * A young window may be a brief one, so what is periodic begins at a quick pace and slows down: the
 * period goes `periods_so_far` times into the window's age.
 */
uint64_t window_period_ns(const struct window *window, unsigned int periods_so_far,
			  uint64_t least_ns, uint64_t most_ns);
#define FEW_PERIODS 4
/* When to read a ring again. Each wake of perfbpf's can delay the requests on its CPU. */
uint64_t window_next_reading_ns(const struct window *window, uint64_t now_ns);
/* Makes window->keeper ready. `uprobe_option` is NULL if it will hold no uprobes. */
int window_lease_probes(struct window *window, const char *uprobe_option, struct error *err);
/* Begins window->outage if the keeper has lost its lease. */
void window_check_probes(struct window *window);
/* Finds the files that have those markers, and calls `attach` with each: see marker_search.h. */
int window_probe_markers(const struct window *window, const struct marker_spec *spec,
			 marker_attacher attach, void *context, struct error *err);
/* The target's processes of the moment. The caller frees them. */
pid_list window_living_pids(const struct window *window);
/* Returns its index in window->polled, where the signal may change it. */
size_t window_poll(struct window *window, int fd);
/* For the stack of a goroutine that was found parked just now. Returns its mark, or 0. */
uint32_t window_mark_task(struct window *window, pid_t pid, uint64_t task, uint64_t parent);

/* The label of a stack with that mark, or LABEL_PENDING. */
uint32_t window_label(const struct window *window, uint32_t mark);

/* From `configure`, to be given every snapshot of a stack. */
void window_listen(struct window *window, void (*take)(void *, const struct stack_record *),
		   void *context);
