#include "collect/kernel/hook_cost.h"

#include <math.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/clock.h"

#define TRIALS 15
#define TRIALS_AT_ONCE 5
#define CALLS 40
/*
 * A hook also takes room in the caches and the branch predictor, and the target then pays to get
 * that back. No clock in a hook can see it. The factor is rough: see docs/performance.md.
 */
#define WITH_DISPLACEMENT 1.5
/*
 * The dispatch is measured in a loop, with all of it in the caches. It stays there while the target
 * computes for WARM_NS between two hooks, and is gone after COLD_NS. Its misses are then taken to
 * be a share of the time that the hook itself, which is as cold, was seen to take.
 */
#define WARM_NS (15.0 * NS_PER_US)
#define COLD_NS (40.0 * NS_PER_US)
#define COLD_DISPATCH_SHARE 0.7

/* The tracepoints that are passed for each run that is timed. */
static const double dispatches[COSTS] = {
	[COST_SOCKETS] = 1.5, /* a write also brings an arrival */
	[COST_SWITCHES] = 1,
};

static void time_calls(struct call_times *times, bool attached, int trials,
		       void (*call)(const int *), const int *fds)
{
	for (int trial = 0; trial < trials && times->trials[attached] < TRIALS; trial++) {
		uint64_t began_ns = monotonic_ns();

		for (int i = 0; i < CALLS; i++)
			call(fds);

		double ns = (double)(monotonic_ns() - began_ns) / CALLS;

		if (!times->trials[attached]++ || ns < times->quickest_ns[attached])
			times->quickest_ns[attached] = ns;
	}
}

static void make_syscall(const int *unused)
{
	(void)unused;
	getppid();
}

/* A read that finds nothing passes one tracepoint, and varies far less than one that copies. */
static void read_nothing(const int *fds)
{
	char byte;

	recv(fds[0], &byte, 1, MSG_DONTWAIT);
}

static void read_clock(const int *unused)
{
	(void)unused;
	monotonic_ns();
}

double clock_reading_ns(void)
{
	struct call_times times = { 0 };

	time_calls(&times, false, TRIALS_AT_ONCE, read_clock, NULL);
	return times.quickest_ns[false];
}

void call_times_add_syscalls(struct call_times *times, bool attached)
{
	time_calls(times, attached, TRIALS_AT_ONCE, make_syscall, NULL);
}

void call_times_add_reads(struct call_times *times, bool attached)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
		return;
	time_calls(times, attached, TRIALS, read_nothing, fds);
	close(fds[0]);
	close(fds[1]);
}

double call_times_added_ns(const struct call_times *times)
{
	return fmax(times->quickest_ns[true] - times->quickest_ns[false], 0);
}

/* From 0 to 1. */
static double coldness(const struct cpu_counts *counts, double target_cpu_s)
{
	double runs =
		(double)(counts->costs[COST_SOCKETS].runs + counts->costs[COST_SWITCHES].runs);
	double apart_ns = target_cpu_s * NS_PER_S / fmax(runs, 1);

	return fmin(fmax((apart_ns - WARM_NS) / (COLD_NS - WARM_NS), 0), 1);
}

double hook_cost_ns(const struct cpu_counts *counts, enum cost cost, double dispatch_ns,
		    double target_cpu_s)
{
	const struct cost_sum *sum = &counts->costs[cost];
	double ns = (double)sum->ns;

	if (dispatches[cost] > 0)
		ns += dispatches[cost] * dispatch_ns * (double)sum->runs +
		      COLD_DISPATCH_SHARE * coldness(counts, target_cpu_s) * (double)sum->ns;
	return WITH_DISPLACEMENT * ns;
}
