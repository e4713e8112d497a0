/* What the files behind collect.h share. */
#pragma once

#include "collect/collect.h"
#include "collect/probes/tracers.h"
#include "collect/signals/counters/counters.h"
#include "collect/signals/cpu/timers.h"
#include "collect/signals/gc/gc.h"
#include "collect/signals/heap/heap.h"
#include "collect/signals/limits/limits.h"
#include "collect/signals/memory/memory.h"
#include "collect/signals/requests/arrivals.h"
#include "collect/signals/requests/markers.h"
#include "collect/signals/requests/table.h"
#include "collect/signals/requests/timing.h"
#include "collect/signals/snapshots/snapshots.h"
#include "collect/signals/syscalls/syscalls.h"
#include "collect/signals/timeline/timeline.h"
#include "collect/target/access.h"
#include "collect/target/target.h"
#include "collect/window/growth.h"
#include "collect/window/pacer.h"

struct collector {
	const struct collect_options *options;
	struct profile *profile;
	struct target target;
	struct markers *markers;
	struct perfbpf_bpf *bpf;
	struct ring_buffer *exits;
	struct tracers tracers;
	/* For the probes that the user asked for. Their loss ends the window. */
	struct keeper keeper;
	struct outage outage;
	struct cpu_timers timers;
	struct counter_watch counters;
	struct arrivals arrivals;
	struct access_denials denials;
	struct thread_table threads;
	struct request_table requests;
	struct syscall_table syscalls;
	struct stacks stacks;
	struct heap_watch heap;
	struct memory_watch *memory;
	struct budget_watch budgets;
	struct pauses *pauses;
	struct intervals intervals;
	struct timeline timeline;
	struct timing timing;
	struct profile last_interval;
	struct cpu_counts counts_at_interval, counts_in_interval; /* of the last one */
	struct governor governor;
	__u64 next_interval_ns;
	__u64 created_ns, opened_ns;
	__u64 next_scan_ns; /* for tasks that have moved between cgroups */
	double steal_at_start_s;
};

void collector_take_report(struct collector *collector, const struct thread_report *report,
			   enum pass pass);
/* Runs the task iterator once over every task. */
int collector_visit_tasks(struct collector *collector, enum pass pass, struct error *err);
void collector_sample_memory(struct collector *collector);
enum request_source collector_source(const struct collector *collector);
/* Ends an interval at `end_s` into the window, once every thread has reported. */
void collector_cut_interval(struct collector *collector, double end_s, struct profile *interval);
/* Reads an interval if one is due, and returns when the next will be. */
__u64 collector_step_timeline(struct collector *collector, __u64 now_ns);
void collector_report_losses(const struct collector *collector, const struct cpu_counts *counts,
			     struct profile *profile);
