/*
 * A signal is one source of data. It owns its state, and sees the rest only through the window.
 * signals/table.c lists them all.
 */
#pragma once

#include "collect/kernel/hook_cost.h"
#include "collect/stacks/names.h"
#include "collect/traces/times.h"
#include "collect/window/window.h"

struct signal_instance {
	const struct signal *signal;
	struct window *window;
	const void *settings; /* its member of struct collect_options, or NULL */
	void *state;	      /* `state_size` bytes, zero at first */
	bool in_census;
};

/* What a signal reads from, and into: the whole window or one interval. */
struct reading {
	struct profile *profile;
	struct thread_table *threads;
	struct cpu_counts counts;
	struct stack_names *names; /* not in an interval */
	bool for_caller;	   /* an interval of collector_interval() */
	int64_t *wait_of_cause;	   /* CAUSES indexes into profile->waits, once those are read */
	bucket_share_list endpoint_waits; /* by cause, for the signal that knows the waits */
};

/*
 * Any member may be left out. Each is called for all signals, in the order of the table, before the
 * next. Those that return an int return 0, or -1 with `err` filled.
 */
struct signal {
	size_t state_size;

	/* Checks the settings. There is no target yet, and window->bpf is NULL. */
	int (*open)(struct signal_instance *self, struct error *err);
	/* Turns on its BPF programs, sizes its maps and sets its constants, before they load. */
	void (*configure)(struct signal_instance *self);
	/* The programs are loaded, and the target's threads are known. */
	int (*attach)(struct signal_instance *self, struct error *err);
	/* Right before the window opens. */
	int (*start)(struct signal_instance *self, struct error *err);

	/*
	 * Does what is due, and returns when more will be, or NEVER_NS. It is called at every turn
	 * of the loop: at least 5 times a second.
	 */
	uint64_t (*step)(struct signal_instance *self, uint64_t now_ns);
	/* A thread as a pass over the tasks found it, or one that has left the target. */
	void (*take_thread)(struct signal_instance *self, const struct thread_report *report,
			    enum pass pass);
	/* Moves what the kernel keeps for exited processes to their rows, which are then summed. */
	void (*take_exits)(struct signal_instance *self);
	/* Brings the kernel's totals up to date, before the pass that ends an interval or all. */
	void (*settle)(struct signal_instance *self, enum pass pass);
	void (*read_interval)(struct signal_instance *self, struct reading *reading);

	/* What it added to the target's CPU time during a reading that every signal has filled. */
	double (*cost_ns)(struct signal_instance *self, const struct reading *reading);
	/* For --max-overhead: from now on, 1 in 2^halvings of what it began with. It may rise
	 * again. */
	void (*set_rate)(struct signal_instance *self, unsigned int halvings);
	struct rate_names rate_names;

	/* Right after the window has closed. */
	void (*stop)(struct signal_instance *self);
	void (*read)(struct signal_instance *self, struct reading *reading);
	/* Also called if set-up failed at any point after its own `open`. */
	void (*close)(struct signal_instance *self);
};

static inline double reading_cost_ns(const struct signal_instance *self,
				     const struct reading *reading, enum cost cost)
{
	return hook_cost_ns(&reading->counts, cost, self->window->dispatch_ns,
			    reading->profile->cpu.seconds);
}
