#include "collect/signals/heap/bursts.h"

#include <math.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/loader.h"
#include "util/clock.h"
#include "util/random.h"

/* A burst delays every request in flight, so it is their number that shows in a server's p99. */
#define PERIOD_NS (500 * NS_PER_MS)
#define GENEROUS_PERIOD_NS (200 * NS_PER_MS)
#define GENEROUS_BUDGET 0.01
#define FIRST_BURST_NS NS_PER_MS
#define SHORTEST_BURST_NS (200 * NS_PER_US)
#define WATCH_EVERY_NS (10 * NS_PER_MS) /* in a long burst, for a sudden rise of the rate */
/* Each look renews the probes' lease for this long. */
#define LEASE_NS (15 * NS_PER_MS)
#define GROWTH 4
/* An idle target earns as if it used this much of a core, or it would never be looked at. */
#define LEAST_CORES 0.1

static double spent_ns(const struct heap_bursts *bursts, const struct cpu_counts *counts)
{
	return bursts->probe_ns * (double)(counts->tallies[TALLY_HEAP_PROBES] -
					   bursts->counts.tallies[TALLY_HEAP_PROBES]);
}

/* The kernel side stops counting when the lease ends, however late perfbpf learns of it. */
static bool renew(struct heap_bursts *bursts, const struct heap_probes *probes)
{
	uint64_t ends_ns = monotonic_ns() + LEASE_NS, kernel_ends_ns = kernel_clock_ns() + LEASE_NS;

	if (!keeper_renew(&bursts->keeper, LEASE_NS))
		return false;
	bursts->lease_ends_ns = ends_ns;
	probes->bpf->bss->heap_burst.until_ns = kernel_ends_ns;
	return true;
}

static void remove_probes(struct heap_bursts *bursts, struct heap_probes *probes)
{
	keeper_release(&bursts->keeper);
	heap_probes_forget(probes);
}

static void begin_burst(struct heap_bursts *bursts, struct heap_probes *probes,
			const struct spaces *spaces)
{
	const struct process_space *chosen = NULL;

	bursts->processes = 0;
	spaces_for_each_living(process, spaces)
		if (!random_below(++bursts->processes))
			chosen = process;
	if (!chosen || !keeper_is_free(&bursts->keeper))
		return;
	heap_probes_prepare(probes, chosen);

	/* Placing a probe visits every process that maps the file, and can wait for RCU. */
	uint64_t from_ns = monotonic_ns();
	uint64_t term_ns = MIN(LEASE_NS + 2 * bursts->attaching_ns, KEEPER_STANDING_NS);

	if (keeper_lease(&bursts->keeper, probes->bpf, term_ns)) {
		probes->obstacle = "no process could be started to hold the probes";
		return;
	}
	heap_probes_attach(probes, chosen);
	bursts->attaching_ns = MIN(monotonic_ns() - from_ns, term_ns);
	if (!renew(bursts, probes)) {
		remove_probes(bursts, probes);
		return;
	}
	bursts->counts = programs_read_counts(probes->bpf);
	bursts->pid = chosen->pid;
	bursts->began_ns = monotonic_ns();
	probes->bpf->bss->heap_burst.pid = chosen->pid;
}

/* Returns what the probes have cost since the end of the burst before. */
static double end_burst(struct heap_bursts *bursts, struct heap_probes *probes,
			struct heap_sites *sites, uint64_t *length_ns)
{
	probes->bpf->bss->heap_burst.pid = 0;

	uint64_t ended_ns = MIN(monotonic_ns(), bursts->lease_ends_ns);

	ended_ns = MIN(ended_ns, keeper_loss(&bursts->keeper).at_ns ?: NEVER_NS);
	*length_ns = MAX(ended_ns, bursts->began_ns) - bursts->began_ns;

	struct cpu_counts counts = programs_read_counts(probes->bpf);

	remove_probes(bursts, probes);

	int64_t unpaid_hits = counts.tallies[TALLY_HEAP_PROBES] - bursts->hits_paid;
	double probing_ns = fmin(spent_ns(bursts, &counts), (double)*length_ns);
	double exposure[EXPOSURES] = {
		[BY_REQUESTS] = (double)(counts.tallies[TALLY_HEAP_REQUESTS] -
					 bursts->counts.tallies[TALLY_HEAP_REQUESTS]),
		[BY_TIME] =
			((double)*length_ns - probing_ns) / (double)bursts->processes / NS_PER_S,
	};

	heap_sites_read(sites, probes->bpf, exposure);
	bursts->open_ns += (double)*length_ns;
	bursts->probing_ns += probing_ns;
	bursts->pid = 0;
	bursts->hits_paid += unpaid_hits;
	return bursts->probe_ns * (double)unpaid_hits;
}

static uint64_t take_step(struct heap_bursts *bursts, struct heap_probes *probes,
			  struct heap_sites *sites, const struct spaces *spaces, double busy_cores,
			  uint64_t now_ns)
{
	uint64_t period_ns = bursts->budget < GENEROUS_BUDGET ? PERIOD_NS : GENEROUS_PERIOD_NS;
	double per_period_ns = bursts->budget * fmax(busy_cores, LEAST_CORES) * (double)period_ns;

	if (!bursts->length_ns) {
		bursts->length_ns = FIRST_BURST_NS;
		bursts->earned_until_ns = now_ns;
		return bursts->next_step_ns = now_ns + random_below(period_ns / 2);
	}
	/* Nothing is saved up: a debt is paid off, but a quiet time buys no long burst. */
	bursts->allowance_ns = fmin(
		bursts->allowance_ns + per_period_ns * (double)(now_ns - bursts->earned_until_ns) /
					       (double)period_ns,
		0);
	bursts->earned_until_ns = now_ns;
	if (!bursts->pid) {
		if (bursts->allowance_ns >= -per_period_ns)
			begin_burst(bursts, probes, spaces);
		if (!bursts->pid)
			return bursts->next_step_ns = now_ns + period_ns / 2;
		/* Other work could hold perfbpf up for many times a short burst's length. */
		usleep(MIN(bursts->length_ns, WATCH_EVERY_NS) / NS_PER_US);
		now_ns = monotonic_ns();
	}

	uint64_t end_ns = bursts->began_ns + bursts->length_ns, length_ns;

	if (now_ns < end_ns) {
		struct cpu_counts counts = programs_read_counts(probes->bpf);

		if (spent_ns(bursts, &counts) < 2 * per_period_ns && renew(bursts, probes))
			return bursts->next_step_ns = MIN(end_ns, now_ns + WATCH_EVERY_NS);
	}

	double cost_ns = end_burst(bursts, probes, sites, &length_ns);
	double fitting_ns = (double)length_ns * fmin(per_period_ns / fmax(cost_ns, 1), GROWTH);

	bursts->allowance_ns -= cost_ns;
	/* One of several processes says little of the next, so their bursts stay short. */
	bursts->length_ns =
		(uint64_t)fmin(fmax(fitting_ns, SHORTEST_BURST_NS),
			       bursts->processes > 1 ? WATCH_EVERY_NS : (double)period_ns / 2);
	return bursts->next_step_ns = now_ns + random_below(2 * (period_ns - bursts->length_ns));
}

/* A short burst lasts until perfbpf gets a CPU to end it, so that must not wait its turn. */
uint64_t heap_bursts_step(struct heap_bursts *bursts, struct heap_probes *probes,
			  struct heap_sites *sites, const struct spaces *spaces, double busy_cores,
			  uint64_t now_ns)
{
	if (now_ns < bursts->next_step_ns)
		return bursts->next_step_ns;
	bool raised = sched_getscheduler(0) == SCHED_OTHER &&
		      !sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	uint64_t next_ns = take_step(bursts, probes, sites, spaces, busy_cores, now_ns);

	if (raised)
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 });
	return next_ns;
}

void heap_bursts_finish(struct heap_bursts *bursts, struct heap_probes *probes,
			struct heap_sites *sites)
{
	uint64_t length_ns;

	if (bursts->pid)
		end_burst(bursts, probes, sites, &length_ns);
}
