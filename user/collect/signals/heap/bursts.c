#include "collect/signals/heap/bursts.h"

#include <math.h>
#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/kernel/clock.h"
#include "util/clock.h"
#include "util/random.h"

/* A burst delays every request in flight, so it is their number that shows in a server's p99. */
#define PERIOD_NS (500 * NS_PER_MS)
#define GENEROUS_PERIOD_NS (200 * NS_PER_MS)
#define GENEROUS_OVERHEAD 0.01
#define FIRST_BURST_NS NS_PER_MS
#define LOOK_EVERY_NS (10 * NS_PER_MS) /* in a long burst, for a sudden rise of the rate */
/* Each look renews the probes' lease for this long. */
#define LEASE_NS (15 * NS_PER_MS)

static double spent_ns(const struct heap_bursts *bursts, const struct cpu_counts *counts)
{
	return bursts->probe_ns * (double)(counts->tallies[TALLY_HEAP_PROBES] -
					   bursts->counts.tallies[TALLY_HEAP_PROBES]);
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
	const struct process_space *chosen = NULL;

	bursts->processes = 0;
	spaces_for_each_living(process, &bursts->window->stacks.spaces)
		if (!random_below(++bursts->processes))
			chosen = process;
	if (!chosen || !keeper_is_free(&bursts->keeper))
		return false;
	heap_probes_prepare(probes, chosen);

	/* Placing a probe visits every process that maps the file, and can wait for RCU. */
	uint64_t from_ns = monotonic_ns();
	uint64_t term_ns = MIN(LEASE_NS + 2 * bursts->attaching_ns, KEEPER_STANDING_NS);

	if (keeper_lease(&bursts->keeper, probes->bpf, term_ns)) {
		probes->obstacle = "no process could be started to hold the probes";
		return false;
	}
	heap_probes_attach(probes, chosen);
	bursts->attaching_ns = MIN(monotonic_ns() - from_ns, term_ns);
	if (!renew(bursts)) {
		remove_probes(bursts);
		return false;
	}
	bursts->counts = programs_read_counts(probes->bpf);
	bursts->is_open = true;
	bursts->began_ns = monotonic_ns();
	probes->bpf->bss->heap_burst.pid = chosen->pid;
	return true;
}

/* Returns what the probes have cost since the end of the burst before. */
static double end_burst(struct heap_bursts *bursts, uint64_t *length_ns)
{
	const struct heap_probes *probes = bursts->probes;

	probes->bpf->bss->heap_burst.pid = 0;

	uint64_t ended_ns = MIN(monotonic_ns(), bursts->lease_ends_ns);

	ended_ns = MIN(ended_ns, keeper_loss(&bursts->keeper).at_ns ?: NEVER_NS);
	*length_ns = MAX(ended_ns, bursts->began_ns) - bursts->began_ns;

	struct cpu_counts counts = programs_read_counts(probes->bpf);

	remove_probes(bursts);

	int64_t unpaid_hits = counts.tallies[TALLY_HEAP_PROBES] - bursts->hits_paid;
	double probing_ns = fmin(spent_ns(bursts, &counts), (double)*length_ns);
	double exposure[EXPOSURES] = {
		[BY_REQUESTS] = (double)(counts.tallies[TALLY_HEAP_REQUESTS] -
					 bursts->counts.tallies[TALLY_HEAP_REQUESTS]),
		[BY_TIME] =
			((double)*length_ns - probing_ns) / (double)bursts->processes / NS_PER_S,
	};

	heap_sites_read(bursts->sites, probes->bpf, exposure);
	bursts->open_ns += (double)*length_ns;
	bursts->probing_ns += probing_ns;
	bursts->is_open = false;
	bursts->hits_paid += unpaid_hits;
	return bursts->probe_ns * (double)unpaid_hits;
}

static uint64_t take_step(struct heap_bursts *bursts, uint64_t now_ns)
{
	const struct window *window = bursts->window;
	struct allowance *allowance = &bursts->allowance;
	uint64_t period_ns = bursts->overhead < GENEROUS_OVERHEAD ? PERIOD_NS : GENEROUS_PERIOD_NS;

	allowance->per_s = overhead_ns_per_s(bursts->overhead, window->busy_cores);
	allowance->credit = allowance->per_s * (double)period_ns / NS_PER_S;

	bool is_in_debt = allowance_wait_ns(allowance, now_ns);

	if (!bursts->plan.length_ns) {
		bursts->plan = (struct bursts){ .length_ns = FIRST_BURST_NS, .spread = 1 };
		return bursts_plan(&bursts->plan, now_ns, period_ns / 4);
	}
	if (!bursts->is_open) {
		if (is_in_debt || !begin_burst(bursts))
			return now_ns + period_ns / 2;
		/* Other work could hold perfbpf up for many times a short burst's length. */
		usleep(MIN(bursts->plan.length_ns, LOOK_EVERY_NS) / NS_PER_US);
		now_ns = monotonic_ns();
	}

	uint64_t end_ns = bursts->began_ns + bursts->plan.length_ns, length_ns;

	if (now_ns < end_ns) {
		struct cpu_counts counts = programs_read_counts(window->bpf);

		if (spent_ns(bursts, &counts) < 2 * allowance->credit && renew(bursts))
			return MIN(end_ns, now_ns + LOOK_EVERY_NS);
	}

	double cost_ns = end_burst(bursts, &length_ns);

	allowance_spend(allowance, cost_ns);
	/* One of several processes says little of the next, so their bursts stay short. */
	bursts_fit(&bursts->plan, length_ns, cost_ns, allowance->credit,
		   bursts->processes > 1 ? LOOK_EVERY_NS : period_ns / 2);
	return bursts_plan(&bursts->plan, now_ns, period_ns);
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
		end_burst(bursts, &length_ns);
}
