#include "collect/signals/heap/bursts.h"

#include <math.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "util/clock.h"

/* A burst delays every request in flight, so it is their number that shows in a server's p99. */
#define PERIOD_NS (500 * NS_PER_MS)
#define GENEROUS_PERIOD_NS (200 * NS_PER_MS)
#define GENEROUS_OVERHEAD 0.01
#define FIRST_BURST_NS NS_PER_MS
#define LOOK_EVERY_NS (10 * NS_PER_MS) /* in a long burst, for a sudden rise of the rate */
/* Each look renews the probes' lease for this long. */
#define LEASE_NS (15 * NS_PER_MS)

#define PERIOD_SPREAD 0.3 /* so that no rhythm of the target's fits the periods */
#define LONGEST_SETTLING_NS NS_PER_MS
#define SHORTEST_USEFUL_NS (100 * NS_PER_US)
/* Of a core, for placing and removing probes. That grows with the processes on the machine. */
#define CHANGES_SHARE 0.01
/* With more of a burst spent in probes, the rate without them is anyone's guess. */
#define PACE_SETTING_SHARE 0.5
#define FEWEST_TELLING_HITS 100
#define NEWEST_WEIGHT 0.2
#define MOST_LOST_SHARE 0.9

static struct burst_mark mark_now(const struct heap_bursts *bursts)
{
	struct cpu_counts counts = programs_read_counts(bursts->window->bpf);

	return (struct burst_mark){ monotonic_ns(), (double)counts.tallies[TALLY_HEAP_PROBES],
				    (double)counts.tallies[TALLY_HEAP_RUNS],
				    (double)counts.tallies[TALLY_HEAP_REQUESTS] };
}

/* The kernel side stops counting when the lease ends, however late perfbpf learns of it. */
static bool renew(struct heap_bursts *bursts)
{
	uint64_t ends_ns = monotonic_ns() + LEASE_NS, kernel_ends_ns = kernel_clock_ns() + LEASE_NS;

	if (!keeper_renew(&bursts->keeper, LEASE_NS))
		return false;
	bursts->lease_ends_ns = ends_ns;
	bursts->window->bpf->bss->heap_burst.until_ns = kernel_ends_ns;
	return true;
}

static void remove_probes(struct heap_bursts *bursts)
{
	keeper_release(&bursts->keeper);
	heap_probes_forget(bursts->probes);
}

static bool begin_burst(struct heap_bursts *bursts)
{
	struct heap_probes *probes = bursts->probes;
	struct choice choice = choose_process(&bursts->window->stacks.spaces, &bursts->processes);
	const struct process_space *chosen = choice.process;

	if (!chosen)
		return false;
	heap_probes_prepare(probes, chosen);
	probes->c_library_is_unused =
		bursts->hits >= FEWEST_TELLING_HITS &&
		!programs_read_counts(probes->bpf).tallies[TALLY_HEAP_C_LIBRARY];

	/* Placing a probe visits every process that maps the file, and can wait for RCU. */
	uint64_t from_ns = monotonic_ns();
	uint64_t term_ns = MIN(LEASE_NS + 2 * bursts->attaching_ns, KEEPER_STANDING_NS);

	if (keeper_lease(&bursts->keeper, probes->bpf, term_ns)) {
		probes->obstacle = "no process could be started to hold the probes";
		return false;
	}
	heap_probes_attach(probes, chosen);
	bursts->attaching_ns = MIN(monotonic_ns() - from_ns, term_ns);
	/* What placing the probes has held up is done first, and would inflate the rate. */
	usleep(MIN(bursts->plan.length_ns / 4, LONGEST_SETTLING_NS) / NS_PER_US);
	if (!renew(bursts)) {
		remove_probes(bursts);
		return false;
	}
	bursts->pid = chosen->pid;
	bursts->chance = choice.chance;
	bursts->is_open = true;
	probes->bpf->bss->heap_burst.number++;
	bursts->began = bursts->looked = mark_now(bursts);
	probes->bpf->bss->heap_burst.pid = chosen->pid;
	return true;
}

static double less_probing_s(double ns, double probing_ns)
{
	return (ns - fmin(probing_ns, MOST_LOST_SHARE * ns)) / NS_PER_S;
}

/*
 * A thread that goes on to wait has most likely made up for the probes, so only its last run of
 * allocations is taken to have fallen behind. At worst all have; and a burst that was cut short for
 * its cost has met a rate that may hold for all of its period.
 */
static struct burst describe_burst(const struct heap_bursts *bursts, const struct burst_mark *end,
				   bool was_cut)
{
	const struct burst_mark *began = &bursts->began, *last = was_cut ? &bursts->looked : began;
	double ns = (double)(end->at_ns - began->at_ns), hits = end->hits - began->hits;
	double probing_ns = bursts->probe_ns * hits, last_hits = end->hits - last->hits;
	double least_work_s = less_probing_s(ns, probing_ns);

	if (last_hits > 0 && end->at_ns > last->at_ns)
		least_work_s = fmin(least_work_s, less_probing_s((double)(end->at_ns - last->at_ns),
								 bursts->probe_ns * last_hits) *
							  hits / last_hits);
	return (struct burst){
		.period_s = (double)bursts->plan.period_ns / NS_PER_S,
		.chance = bursts->chance,
		.work_s = { [WEIGHT_LIKELY] = less_probing_s(
				    ns, probing_ns / fmax(end->runs - began->runs, 1)),
			    [WEIGHT_LEAST] = ns / NS_PER_S,
			    [WEIGHT_MOST] = least_work_s },
		.requests = end->requests - began->requests,
		.pid = bursts->pid,
	};
}

/* Returns what the probes have cost since the end of the burst before. */
static double end_burst(struct heap_bursts *bursts, bool was_cut, uint64_t *length_ns)
{
	struct perfbpf_bpf *bpf = bursts->window->bpf;

	bpf->bss->heap_burst.pid = 0;

	uint64_t now_ns = monotonic_ns(), kernel_now_ns = kernel_clock_ns();
	uint64_t closed_for_ns = kernel_now_ns - MIN(kernel_now_ns, bpf->bss->window.end_ns);
	struct burst_mark end = mark_now(bursts);
	double unpaid_hits = end.hits - bursts->hits_paid, hits = end.hits - bursts->began.hits;

	end.at_ns = MIN(now_ns - closed_for_ns, bursts->lease_ends_ns);
	end.at_ns = MIN(end.at_ns, keeper_loss(&bursts->keeper).at_ns ?: NEVER_NS);
	end.at_ns = MAX(end.at_ns, bursts->began.at_ns);
	*length_ns = end.at_ns - bursts->began.at_ns;
	remove_probes(bursts);
	bursts->is_open = false;
	bursts->hits_paid = end.hits;

	struct burst burst = describe_burst(bursts, &end, was_cut);
	bool is_useful = *length_ns >= SHORTEST_USEFUL_NS;

	heap_sites_read(bursts->sites, bpf, is_useful ? &burst : NULL);
	if (is_useful) {
		double last_ns = (double)(end.at_ns - bursts->looked.at_ns);

		bursts->hits += hits;
		if (bursts->probe_ns * (end.hits - bursts->looked.hits) >
		    PACE_SETTING_SHARE * last_ns)
			bursts->pace_setting_hits += hits;
		bursts->blind_ns += (double)bursts->attaching_ns + (double)*length_ns / 2;
	}
	return bursts->probe_ns * unpaid_hits;
}

/*
 * The next period is longer if changing the probes is costly, or while there is a debt. That is
 * paid off in parts, since one burst says little of a long period.
 */
static uint64_t plan_burst(struct heap_bursts *bursts, uint64_t now_ns, uint64_t period_ns)
{
	uint64_t changes_ns = bursts->window->bpf->bss->own_stalls.changes_cpu_ns;
	double earning_ns = bursts->cost_share * (double)bursts->plan.length_ns /
			    bursts->allowance.per_s * NS_PER_S;
	double wanted_ns = (double)(bursts->has_settled ? period_ns : period_ns / 3) +
			   fmin((double)allowance_wait_ns(&bursts->allowance, now_ns),
				fmax((double)period_ns, earning_ns));

	wanted_ns = fmax(wanted_ns, (double)(changes_ns - bursts->changes_paid_ns) /
					    fmax(CHANGES_SHARE, bursts->overhead));
	bursts->changes_paid_ns = changes_ns;
	return bursts_plan(&bursts->plan, MAX(now_ns, bursts->plan.period_end_ns),
			   MAX((uint64_t)jitter(wanted_ns, PERIOD_SPREAD), bursts->plan.length_ns));
}

static uint64_t take_step(struct heap_bursts *bursts, uint64_t now_ns)
{
	struct allowance *allowance = &bursts->allowance;
	uint64_t period_ns = bursts->overhead < GENEROUS_OVERHEAD ? PERIOD_NS : GENEROUS_PERIOD_NS;

	allowance->per_s = overhead_ns_per_s(bursts->overhead, bursts->window->busy_cores);
	allowance->credit = allowance->per_s * (double)period_ns / NS_PER_S;
	allowance_wait_ns(allowance, now_ns);
	if (!bursts->plan.length_ns) {
		bursts->plan.length_ns = FIRST_BURST_NS;
		allowance->saves = true;
		return plan_burst(bursts, now_ns, period_ns);
	}
	if (!bursts->is_open) {
		if (!keeper_is_free(&bursts->keeper))
			return now_ns + LOOK_EVERY_NS;
		if (!begin_burst(bursts))
			return plan_burst(bursts, now_ns, period_ns);
		/* Other work could hold perfbpf up for many times a short burst's length. */
		usleep(MIN(bursts->plan.length_ns, LOOK_EVERY_NS) / NS_PER_US);
		now_ns = monotonic_ns();
	}

	uint64_t planned_ns = bursts->plan.length_ns, length_ns;
	uint64_t end_ns = bursts->began.at_ns + planned_ns;
	bool is_costly = false;

	if (now_ns < end_ns) {
		struct burst_mark mark = mark_now(bursts);

		is_costly = bursts->probe_ns * (mark.hits - bursts->began.hits) >=
			    2 * allowance->credit;
		if (!is_costly && renew(bursts)) {
			bursts->looked = mark;
			return MIN(end_ns, now_ns + LOOK_EVERY_NS);
		}
	}

	double cost_ns = end_burst(bursts, is_costly, &length_ns);

	allowance_spend(allowance, cost_ns);
	/* Lengths that followed the last burst would swing with every phase of the target. */
	bursts->cost_share +=
		(cost_ns / (double)MAX(length_ns, SHORTEST_USEFUL_NS) - bursts->cost_share) *
		fmax(1 / fmax(bursts->sites->bursts.bursts, 1), NEWEST_WEIGHT);
	/* One of several processes says little of the next, so their bursts stay short. */
	bursts_fit(&bursts->plan, planned_ns, bursts->cost_share * (double)planned_ns,
		   allowance->credit, bursts->processes.len > 1 ? LOOK_EVERY_NS : period_ns / 2);
	bursts->has_settled |=
		bursts->plan.length_ns < 3 * planned_ns || bursts->plan.length_ns > LOOK_EVERY_NS;
	return plan_burst(bursts, now_ns, period_ns);
}

/* A short burst lasts until perfbpf gets a CPU to end it, so that must not wait its turn. */
uint64_t heap_bursts_step(struct heap_bursts *bursts, uint64_t now_ns)
{
	if (now_ns < bursts->next_step_ns)
		return bursts->next_step_ns;

	bool raised = sched_getscheduler(0) == SCHED_OTHER &&
		      !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });

	bursts->next_step_ns = take_step(bursts, now_ns);
	if (raised)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	return bursts->next_step_ns;
}

void heap_bursts_finish(struct heap_bursts *bursts)
{
	uint64_t length_ns;

	if (bursts->is_open)
		end_burst(bursts, false, &length_ns);
}

void heap_bursts_free(struct heap_bursts *bursts)
{
	keeper_close(&bursts->keeper);
	vec_free(&bursts->processes);
}
