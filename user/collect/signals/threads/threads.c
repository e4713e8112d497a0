/* Every thread's time: running, runnable, blocked and idle, by process and by group. */
#include <math.h>

#include "collect/kernel/procfs.h"
#include "collect/target/groups.h"
#include "collect/target/wait_rules.h"
#include "collect/window/signal.h"

struct threads_state {
	double steal_s;
	bool saw_requests; /* in any interval */
};

static double seconds(__u64 ns)
{
	return (double)ns / NS_PER_S;
}

static struct time_split time_of(const struct wait_rules *rules, const struct thread_row *row)
{
	const struct thread_totals *totals = &row->totals;
	double awake_s = seconds(totals->running_ns + totals->runnable_ns);
	/* The kernel's count is the one that top shows and quotas spend, and has no steal time. */
	struct time_split time = { .on_cpu_s = fmin(seconds(row->kernel.cpu_ns), awake_s) };

	time.throttled_s = fmin(seconds(totals->throttled_ns), awake_s - time.on_cpu_s);
	time.runnable_s = awake_s - time.on_cpu_s - time.throttled_s;

	for (int role = 0; role < WAIT_ROLES; role++) {
		for (int reason = 0; reason < WAIT_REASONS; reason++) {
			double waited_s = seconds(totals->wait_ns[role][reason]);
			double blocked_s = wait_is_blocked(rules, row, role, reason) ? waited_s : 0;

			time.blocked_by_s[reason] += blocked_s;
			time.blocked_s += blocked_s;
			time.idle_s += waited_s - blocked_s;
		}
	}
	return time;
}

COMPARISON(threads_by_cpu, struct thread,
	   DESCENDING(a->time.on_cpu_s, b->time.on_cpu_s) ?: ASCENDING(a->tid, b->tid))

struct listed {
	struct process process;
	struct member *member;
};

COMPARISON(processes_by_cpu, struct listed,
	   DESCENDING(a->process.cpu.seconds, b->process.cpu.seconds)
		   ?: ASCENDING(a->process.pid, b->process.pid))

static void add_counts(struct counters *counters, const struct thread_row *row)
{
	counters->page_faults += (int64_t)(row->kernel.minor_faults + row->kernel.major_faults);
	counters->major_faults += (int64_t)row->kernel.major_faults;
	counters->context_switches += (int64_t)row->totals.switches;
	counters->migrations += (int64_t)row->kernel.migrations;
}

static void add_thread(struct profile *profile, struct process *process,
		       const struct wait_rules *rules, const struct thread_row *row)
{
	struct thread *thread = vec_push(&process->threads);

	thread->tid = row->totals.tid;
	thread->name = profile_text(profile, row->name);
	thread->count = row->count;
	thread->serves = row->totals.serves;
	thread->time = time_of(rules, row);
	time_split_add(&process->time, &thread->time);

	profile->evidence.hooks_cpu_s +=
		seconds(row->totals.running_ns) + (double)row->totals.edge_ns / NS_PER_S;
	profile->evidence.kernel_cpu_s += seconds(row->kernel.cpu_ns);
	profile->evidence.cpu_samples += (int64_t)row->totals.cpu_samples;
	add_counts(&profile->counters, row);
	add_counts(&process->counters, row);
}

static void fill_process(struct profile *profile, const struct wait_rules *rules,
			 const struct member *member, struct process *process)
{
	process->pid = member->pid;
	process->start_s = process->end_s = NAN;
	process->heap =
		(struct process_heap){ UNKNOWN_COUNT, UNKNOWN_COUNT, UNKNOWN_COUNT, UNKNOWN_COUNT,
				       UNKNOWN_COUNT, UNKNOWN_COUNT, UNKNOWN_COUNT };
	process->counters = member->counters;
	process->name = profile_text(profile, member->name);
	process->inner_pid = member->threads.items[0].totals.inner_pid ?: UNKNOWN_COUNT;
	process->cgroup = profile_text(profile, member->place ? member->place->cpu.path : "");
	vec_for_each(row, &member->threads)
		add_thread(profile, process, rules, row);
	vec_sort(&process->threads, threads_by_cpu);
	process->cpu.seconds = process->time.on_cpu_s;
	process->cpu.cores =
		usable_cores(member->cpu_mask,
			     member->place ? member->place->cpu.tightest : profile->quota_cores);
	process->requests = requests_of_histogram(&member->histogram);
	time_split_add(&profile->time, &process->time);
}

static void add_responses(struct profile *profile, const struct process *process,
			  const struct response_histogram *histogram)
{
	vec_for_each(bucket, &histogram->buckets)
		*vec_push(&profile->responses) =
			(struct process_responses){ process->name, process->group, bucket->count,
						    bucket->total_ms, bucket->from_ms };
}

static void report(const struct thread_table *threads, struct profile *profile)
{
	struct wait_rules rules = wait_rules_of(threads, profile);
	struct cpu_allowance allowance = { 0 };
	group_drafts groups = { 0 };
	AUTO_VEC VEC(struct listed) rows = { 0 };

	thread_table_for_each(member, threads)
		cpu_allowance_add(&allowance, member);
	profile->quota_cores = cpu_allowance_quota(&allowance);
	profile->cpu.cores = usable_cores(allowance.cpu_mask, profile->quota_cores);
	vec_free(&allowance.quotas);
	thread_table_for_each(member, threads) {
		if (!member->threads.len)
			continue;

		struct listed *row = vec_push(&rows);

		row->member = member;
		fill_process(profile, &rules, member, &row->process);
		groups_add(&groups, member, &row->process, profile);
		add_responses(profile, &row->process, &member->histogram);
	}
	groups_report(&groups, profile);
	vec_sort(&rows, processes_by_cpu);
	vec_for_each(row, &rows) {
		row->member->row = profile->processes.len;
		*vec_push(&profile->processes) = row->process;
	}
	profile->cpu.seconds = profile->time.on_cpu_s;
}

static int start(struct signal_instance *self, struct error *err)
{
	struct threads_state *state = self->state;

	(void)err;
	state->steal_s = -procfs_steal_s();
	return 0;
}

static void read_interval(struct signal_instance *self, struct reading *reading)
{
	struct threads_state *state = self->state;
	struct requests *requests = &reading->profile->requests;
	bool seen = requests->seen;

	/* A server's waits are judged as a server's, also while no request comes. */
	requests->seen = state->saw_requests |= seen;
	thread_table_fold(reading->threads);
	report(reading->threads, reading->profile);
	requests->seen = seen;
}

/* With the counting of requests: no rate lowers either. */
static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	return reading_cost_ns(self, reading, COST_SWITCHES) +
	       reading_cost_ns(self, reading, COST_SOCKETS) +
	       self->window->marker_probe_ns * (double)reading->counts.tallies[TALLY_MARKER_PROBES];
}

static void stop(struct signal_instance *self)
{
	struct threads_state *state = self->state;

	state->steal_s += procfs_steal_s();
}

static void read_threads(struct signal_instance *self, struct reading *reading)
{
	const struct threads_state *state = self->state;

	reading->profile->evidence.steal_s = state->steal_s;
	reading->profile->evidence.missed_switches = reading->counts.tallies[TALLY_MISSED_SWITCHES];
	report(reading->threads, reading->profile);
}

const struct signal threads_signal = {
	.state_size = sizeof(struct threads_state),
	.start = start,
	.read_interval = read_interval,
	.cost_ns = cost_ns,
	.stop = stop,
	.read = read_threads,
};
