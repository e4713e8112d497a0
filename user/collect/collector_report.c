/* Closes the window, and has each signal fill its part of the profile. */
#include <sys/param.h>
#include <unistd.h>

#include "collect/collector.h"
#include "collect/kernel/loader.h"
#include "collect/kernel/procfs.h"
#include "collect/self_cost.h"
#include "collect/signals/offcpu/preemptors.h"
#include "collect/signals/requests/traffic.h"
#include "collect/signals/threads/threads.h"
#include "util/clock.h"

#define MOST_UNCOUNTED_SHARE 0.01 /* of the window, for --request */

static const char *const loss_names[LOSSES] = {
	[LOSS_SAMPLES] = "samples",
	[LOSS_THREADS] = "threads",
	[LOSS_THREAD_EXITS] = "thread_exits",
	[LOSS_CONNECTIONS] = "connections",
	[LOSS_REQUESTS] = "requests",
	[LOSS_WAIT_CAUSES] = "wait_causes",
	[LOSS_WAIT_STACKS] = "wait_stacks",
	[LOSS_HEAP_SITES] = "heap_sites",
	[LOSS_HEAP_STACKS] = "heap_stacks",
	[LOSS_LIVE_BLOCKS] = "live_blocks",
	[LOSS_COUNTER_READINGS] = "counter_readings",
};

/*
 * A thread that is exiting is hidden from the iterator, and reports only at its last switch. Those
 * that have not come that far soon after the window are counted as lost.
 */
static __s64 await_exiting_threads(struct collector *collector)
{
	const volatile struct task_control *control = &collector->bpf->bss->task_control;
	const int patience_ms = 200;

	for (int ms = 0; ms < patience_ms && control->live_threads > 0; ms++)
		usleep(US_PER_S / MS_PER_S);
	ring_buffer__consume(collector->exits);
	return MAX(control->live_threads, 0);
}

void collector_report_losses(const struct collector *collector, const struct cpu_counts *counts,
			     struct profile *profile)
{
	for (int loss = 0; loss < LOSSES; loss++)
		profile_lost(profile, loss_names[loss], (int64_t)counts->losses[loss]);
	profile_lost(profile, "events", (int64_t)programs_missed_events(collector->bpf));
}

static void report_stacks(struct collector *collector)
{
	stacks_consume(&collector->stacks, NULL);

	struct stack_names *names =
		stack_names_create(&collector->stacks.store, collector->profile);

	stacks_report(&collector->stacks, collector->bpf, &collector->threads, names,
		      collector->profile);
	heap_report(&collector->heap, &collector->threads, names, collector->profile);
	stack_names_free(names);
}

static void remove_probes(struct collector *collector)
{
	uint64_t now_ns = monotonic_ns();

	heap_stop(&collector->heap, now_ns);
	pauses_stop(collector->pauses, now_ns);
	syscall_table_stop(&collector->syscalls, now_ns);
	outage_begin(&collector->outage, keeper_loss(&collector->keeper));
	outage_end(&collector->outage, now_ns);
	keeper_release(&collector->keeper);
	if (collector_lost_probes(collector))
		profile_note(collector->profile,
			     "The profile ended early: its probes were removed after %.2f s, "
			     "because %s.",
			     (double)(MAX(collector->outage.first_ns, collector->opened_ns) -
				      collector->opened_ns) /
				     NS_PER_S,
			     collector_lost_probes(collector));
}

static void report_requests(struct collector *collector)
{
	struct profile *profile = collector->profile;

	/* They would be divided by a window that went on without them. */
	if (collector->markers &&
	    outage_exceeds(&collector->outage, MOST_UNCOUNTED_SHARE, profile)) {
		request_table_free(&collector->requests);
		profile_unavailable(profile, "requests", collector_lost_probes(collector));
	} else {
		request_table_drain(&collector->requests, collector->bpf, &collector->threads,
				    true);
	}
	request_table_report(&collector->requests, collector->bpf, collector_source(collector),
			     profile);
	if (collector->markers)
		markers_report(collector->markers, profile);
}

int collector_finish(struct collector *collector, struct error *err)
{
	struct profile *profile = collector->profile;
	const struct window_times *times = &collector->bpf->bss->window;

	counters_stop(&collector->counters);
	timing_settle(&collector->timing);
	if (collector_visit_tasks(collector, PASS_CLOSE, err))
		return -1;
	profile->evidence.steal_s = procfs_steal_s() - collector->steal_at_start_s;
	profile->evidence.sample_hz = collector->options->sample_hz;
	profile->cpu_profile.event = profile_text(profile, collector->options->event ?: "");
	profile->window.seconds = (double)(times->end_ns - times->start_ns) / NS_PER_S;

	remove_probes(collector);
	collector_sample_memory(collector);

	__s64 unreported = await_exiting_threads(collector);

	cpu_timers_stop(&collector->timers);
	perfbpf_bpf__detach(collector->bpf);

	struct cpu_counts counts = programs_read_counts(collector->bpf);

	counts.losses[LOSS_THREAD_EXITS] += unreported;
	collector_report_losses(collector, &counts, profile);
	profile->evidence.missed_switches = counts.tallies[TALLY_MISSED_SWITCHES];
	collector_cut_interval(collector, profile->window.seconds, &collector->last_interval);
	timeline_report(&collector->timeline, profile);
	report_requests(collector);
	timing_report(&counts, profile);
	timing_report_delay(&collector->timing, profile);
	traffic_report(collector->bpf, &counts, profile);
	counters_drain(&collector->counters, &collector->threads);
	thread_table_fold(&collector->threads);
	counters_report(&collector->counters, &collector->threads, profile);
	processes_report(&collector->threads, profile);
	syscall_table_report(&collector->syscalls, profile);
	preemptors_report(collector->bpf, profile);
	report_stacks(collector);
	pauses_report(collector->pauses, collector->bpf, profile);
	memory_watch_report(collector->memory, profile);
	budgets_report(&collector->budgets, &collector->stacks.store.deepest, &collector->threads,
		       profile);
	access_report(&collector->denials, collector->options, profile);
	processes_correct_requests(&collector->threads, profile);
	governor_report(&collector->governor, profile);
	self_cost_report(collector->bpf, &counts, collector->heap.bursts.probe_ns, profile);
	return 0;
}

void collector_census(struct collector *collector, struct profile *census)
{
	stacks_consume(&collector->stacks, NULL);

	struct stack_names *names = stack_names_create(&collector->stacks.store, census);

	target_describe(&collector->target, census);
	census->window.seconds = collector_elapsed_s(collector);
	heap_report(&collector->heap, &collector->threads, names, census);
	stack_names_free(names);
}
