/* Reads the target's totals while the window stays open. */
#include <sys/param.h>

#include "collect/collector.h"
#include "collect/kernel/loader.h"
#include "collect/kernel/map_walk.h"
#include "collect/self_cost.h"
#include "util/clock.h"

#define TIMELINE_EVERY_NS NS_PER_S
#define GOVERNED_EVERY_NS (250 * NS_PER_MS)
#define TIMELINE_SHARE 0.002 /* of a core: a pass visits every task on the machine */
#define WORN_PLACES 4096

static void read_counts(struct collector *collector)
{
	const struct cpu_counts before = collector->counts_at_interval;
	struct cpu_counts *grown = &collector->counts_in_interval;

	*grown = collector->counts_at_interval = programs_read_counts(collector->bpf);
	for (int i = 0; i < TALLIES; i++)
		grown->tallies[i] = (__s64)((__u64)grown->tallies[i] - (__u64)before.tallies[i]);
}

static void keep_to_overhead(struct collector *collector, const struct profile *interval)
{
	struct governor *governor = &collector->governor;
	struct heap_bursts *bursts = &collector->heap.bursts;
	unsigned int heap_halvings = governor->halvings[COST_HEAP];

	governor_decide(governor,
			costs_of(&collector->counts_in_interval, bursts->probe_ns, interval),
			interval->cpu.seconds, interval->window.seconds);
	bursts->budget /= 1 << (governor->halvings[COST_HEAP] - heap_halvings);
	syscall_table_thin(&collector->syscalls, governor->halvings[COST_SYSCALLS], monotonic_ns());
	cpu_timers_thin(&collector->timers, collector->bpf, governor->halvings[COST_CPU_STACKS]);
	collector->bpf->bss->cause_control.wake_halvings = governor->halvings[COST_WAIT_STACKS];
}

void collector_cut_interval(struct collector *collector, double end_s, struct profile *interval)
{
	read_counts(collector);
	target_describe(&collector->target, interval);
	interval->window.start_unix_s =
		collector->profile->window.start_unix_s + collector->intervals.start_s;
	intervals_cut(&collector->intervals, collector->bpf, collector_source(collector), end_s,
		      interval);
	if (!collector->options->totals_only)
		timeline_add(&collector->timeline, interval);
}

static int read_interval(struct collector *collector, struct profile *interval, struct error *err)
{
	ring_buffer__consume(collector->exits);
	timing_settle(&collector->timing);
	collector->bpf->bss->task_control.peeked_ns = 0;
	if (collector_visit_tasks(collector, PASS_PEEK, err))
		return -1;
	collector_cut_interval(collector,
			       (double)(collector->bpf->bss->task_control.peeked_ns -
					collector->bpf->bss->window.start_ns) /
				       NS_PER_S,
			       interval);
	keep_to_overhead(collector, interval);
	return 0;
}

static void add_costs(struct collector *collector, struct profile *interval)
{
	const struct cpu_counts *grown = &collector->counts_in_interval;

	collector_report_losses(collector, &collector->counts_at_interval, interval);
	timing_report(grown, interval);
	self_cost_so_far(collector->bpf, grown, collector->heap.bursts.probe_ns, interval);
}

int collector_interval(struct collector *collector, struct profile *interval, struct error *err)
{
	if (collector->last_interval.target.kind) {
		*interval = collector->last_interval;
		collector->last_interval = (struct profile){ 0 };
	} else if (read_interval(collector, interval, err)) {
		return -1;
	}
	memory_read_now(interval);
	add_costs(collector, interval);
	return 0;
}

static bool count_entry(const void *key, const void *value, void *count)
{
	(void)key;
	(void)value;
	++*(size_t *)count;
	return false;
}

bool collector_is_worn(const struct collector *collector)
{
	const struct bpf_map *endpoints = collector->bpf->maps.endpoints;
	size_t count = 0;

	map_walk(endpoints, count_entry, &count);
	return collector_lost_probes(collector) ||
	       HASH_COUNT(collector->threads.places.by_key) > WORN_PLACES ||
	       count > (size_t)bpf_map__max_entries(endpoints) / 4 * 3;
}

__u64 collector_step_timeline(struct collector *collector, __u64 now_ns)
{
	__u64 every_ns = collector->governor.limit ? GOVERNED_EVERY_NS : TIMELINE_EVERY_NS;

	if (!collector->next_interval_ns)
		collector->next_interval_ns = collector->opened_ns + every_ns;
	if (now_ns < collector->next_interval_ns)
		return collector->next_interval_ns;

	__u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct profile interval = { 0 };
	struct error ignored; /* the window's last pass reports a lasting failure */

	read_interval(collector, &interval, &ignored);
	profile_free(&interval);
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;

	__u64 steps = MAX(1, (__u64)((double)cpu_ns / TIMELINE_SHARE) / every_ns);

	steps += (now_ns - collector->next_interval_ns) / every_ns;
	return collector->next_interval_ns += steps * every_ns;
}
