/* Has the signals fill a profile: of an interval, of the whole window, or for a census. */
#include "collect/collector_read.h"

#include <sys/param.h>

#include "collect/members.h"
#include "collect/self_cost.h"
#include "util/clock.h"

#define INTERVAL_NS NS_PER_S
#define PACED_INTERVAL_NS (250 * NS_PER_MS) /* with --max-overhead */
#define INTERVALS_SHARE 0.002		    /* of a core: a pass visits every task on the machine */
#define MOST_PLACES 4096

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
	[LOSS_SURVEY_RECORDS] = "survey_records",
	[LOSS_TRACE_EVENTS] = "trace_events",
	[LOSS_JOB_EVENTS] = "job_events",
};

static void report_losses(const struct window *window, const struct reading *reading)
{
	for (int loss = 0; loss < LOSSES; loss++)
		profile_lost(reading->profile, loss_names[loss],
			     (int64_t)reading->counts.losses[loss]);
	profile_lost(reading->profile, "events", (int64_t)programs_missed_events(window->bpf));
}

static struct rate *rate_of(struct collector *collector, const struct signal_instance *instance)
{
	return &collector->window.pacer.rates.items[instance - collector->signals.items];
}

static void read_costs(struct collector *collector, const struct reading *reading)
{
	for_each_signal(each, collector, cost_ns)
		rate_of(collector, each)->cost_s = each->signal->cost_ns(each, reading) / NS_PER_S;
}

/* Every thread has reported by then. The losses count from the start of the window. */
static void cut_interval(struct collector *collector, uint64_t end_ns, struct profile *interval)
{
	struct window *window = &collector->window;
	const struct cpu_counts counts = programs_read_counts(window->bpf);
	struct reading reading = { interval, &window->growth.threads, counts,
				   .for_caller = collector->window.shows_intervals };
	double end_s = (double)(end_ns - window->bpf->bss->window.start_ns) / NS_PER_S;

	for (int i = 0; i < TALLIES; i++)
		reading.counts.tallies[i] =
			(__s64)((__u64)counts.tallies[i] - (__u64)collector->counts.tallies[i]);
	for (int i = 0; i < COSTS; i++) {
		reading.counts.costs[i].runs -= collector->counts.costs[i].runs;
		reading.counts.costs[i].ns -= collector->counts.costs[i].ns;
	}
	target_describe(&window->target, interval);
	interval->window.start_unix_s =
		collector->profile->window.start_unix_s + collector->interval_start_s;
	interval->window.seconds = end_s - collector->interval_start_s;
	for_each_signal(each, collector, read_interval)
		each->signal->read_interval(each, &reading);
	read_costs(collector, &reading);
	if (reading.for_caller) {
		report_losses(window, &reading);
		self_cost_so_far(window->bpf, pacer_cost_s(&window->pacer), interval);
	}
	thread_growth_restart(&window->growth);
	collector->counts = counts;
	collector->interval_start_s = end_s;
}

static int settle_and_visit(struct collector *collector, enum pass pass, struct error *err)
{
	for_each_signal(each, collector, settle)
		each->signal->settle(each, pass);
	return members_visit(collector, pass, err);
}

static int read_interval(struct collector *collector, struct profile *interval, struct error *err)
{
	struct window *window = &collector->window;

	ring_buffer__consume(collector->exits);
	window->bpf->bss->task_control.peeked_ns = 0;
	if (settle_and_visit(collector, PASS_PEEK, err))
		return -1;
	cut_interval(collector, window->bpf->bss->task_control.peeked_ns, interval);
	pacer_fit_rates(&window->pacer, interval->cpu.seconds, interval->window.seconds);
	for_each_signal(each, collector, set_rate)
		each->signal->set_rate(each, rate_of(collector, each)->halvings);
	return 0;
}

int collector_interval(struct collector *collector, struct profile *interval, struct error *err)
{
	if (!collector->last_interval.target.kind)
		return read_interval(collector, interval, err);
	*interval = collector->last_interval;
	collector->last_interval = (struct profile){ 0 };
	return 0;
}

uint64_t collector_step_intervals(struct collector *collector, uint64_t now_ns)
{
	uint64_t every_ns = collector->window.pacer.max_overhead ? PACED_INTERVAL_NS : INTERVAL_NS;

	if (collector->window.shows_intervals)
		return NEVER_NS;
	if (!collector->next_interval_ns)
		collector->next_interval_ns = collector->window.opened_ns + every_ns;
	if (now_ns < collector->next_interval_ns)
		return collector->next_interval_ns;

	/* A new one each time: a debt that was carried over would make the intervals uneven. */
	struct allowance allowance = CPU_ALLOWANCE(INTERVALS_SHARE, 0);
	uint64_t began_ns = thread_cpu_ns();
	struct profile interval = { 0 };
	struct error ignored; /* the window's last pass reports a lasting failure */

	read_interval(collector, &interval, &ignored);
	profile_free(&interval);
	allowance_spend_cpu(&allowance, began_ns);

	uint64_t steps = MAX(1, allowance_wait_ns(&allowance, now_ns) / every_ns);

	steps += (now_ns - collector->next_interval_ns) / every_ns;
	return collector->next_interval_ns += steps * every_ns;
}

const char *collector_lost_probes(const struct collector *collector)
{
	const struct outage *outage = &collector->window.outage;

	return outage->first_ns ? outage_cause(outage) : NULL;
}

bool collector_needs_restart(const struct collector *collector)
{
	return collector_lost_probes(collector) || collector->window.needs_restart ||
	       HASH_COUNT(collector->window.threads.places.by_key) > MOST_PLACES;
}

static void remove_probes(struct collector *collector)
{
	struct window *window = &collector->window;

	window_check_probes(window);
	outage_end(&window->outage, monotonic_ns());
	keeper_release(&window->keeper);
	for_each_signal(each, collector, stop)
		each->signal->stop(each);
	if (collector_lost_probes(collector))
		profile_note(collector->profile,
			     "The profile ended early: its probes were removed after %.2f s, "
			     "because %s.",
			     (double)(MAX(window->outage.first_ns, window->opened_ns) -
				      window->opened_ns) /
				     NS_PER_S,
			     collector_lost_probes(collector));
}

int collector_finish(struct collector *collector, struct error *err)
{
	struct window *window = &collector->window;
	const struct window_times *times = &window->bpf->bss->window;
	struct reading reading = { .profile = collector->profile, .threads = &window->threads };

	if (settle_and_visit(collector, PASS_CLOSE, err))
		return -1;
	reading.profile->window.seconds = (double)(times->end_ns - times->start_ns) / NS_PER_S;
	remove_probes(collector);

	int64_t unreported = members_await_exits(collector);

	perfbpf_bpf__detach(window->bpf);
	reading.counts = programs_read_counts(window->bpf);
	reading.counts.losses[LOSS_THREAD_EXITS] += unreported;
	report_losses(window, &reading);
	cut_interval(collector, times->end_ns, &collector->last_interval);
	members_fold(collector);
	for_each_signal(each, collector, read)
		each->signal->read(each, &reading);
	stack_names_free(reading.names);
	free(reading.wait_of_cause);
	vec_free(&reading.endpoint_waits);
	access_report(&window->denials, reading.profile);
	pacer_report(&window->pacer, reading.profile);
	read_costs(collector, &reading);
	self_cost_report(window->bpf, pacer_cost_s(&window->pacer), reading.profile);
	return 0;
}

void collector_census(struct collector *collector, struct profile *census)
{
	struct reading reading = { .profile = census, .threads = &collector->window.threads };

	target_describe(&collector->window.target, census);
	census->window.seconds = window_elapsed_s(&collector->window);
	vec_for_each(each, &collector->signals)
		if (each->in_census)
			each->signal->read(each, &reading);
	stack_names_free(reading.names);
}
