#include "collect/signals/cpu/timers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "collect/kernel/cpus.h"
#include "collect/kernel/perf_access.h"
#include "collect/window/pacer.h"
#include "util/alloc.h"
#include "util/clock.h"

static int fail_event(const struct counter_event *event, const char *failure, struct error *err)
{
	if (perf_fail_if_refused(err))
		return -1;
	return fail(err, ERROR_CANNOT_PROFILE,
		    "cannot sample by %s: %s. Leave out --event to sample by time.", event->name,
		    failure);
}

int cpu_timers_choose(struct cpu_timers *timers, const char *name, struct error *err)
{
	if (!name)
		return 0;

	const struct counter_event *event = timers->event = counter_event_named(name, err);

	if (!event)
		return -1;

	/* A counter that is stuck at 0 would open, and then take no sample. */
	const char *failure =
		event->type == PERF_TYPE_SOFTWARE ? NULL : counter_probe(event - counter_events);

	return failure ? fail_event(event, failure, err) : 0;
}

void cpu_timers_configure(const struct cpu_timers *timers, struct perfbpf_bpf *bpf)
{
	bpf->rodata->samples_by_event = timers->event;
	bpf_program__set_autoload(bpf->progs.on_cpu_sample, true);
	bpf_program__set_autoload(bpf->progs.on_event_sample, timers->event);
}

/* Takes over a result of counter_open(). Returns 0 or -errno. */
static int attach(struct cpu_timers *timers, const struct bpf_program *program, int fd,
		  __u64 period)
{
	if (fd < 0)
		return fd;

	struct bpf_link *link = bpf_program__attach_perf_event(program, fd);
	int result = link ? 0 : -errno;

	if (link)
		*vec_push(&timers->links) = (struct cpu_timer){ link, fd, period };
	else
		close(fd);
	return result;
}

/* Returns 0 or -errno. A period, since a frequency is capped by a sysctl that the kernel lowers. */
static int start_timer(struct cpu_timers *timers, const struct perfbpf_bpf *bpf, __u32 cpu,
		       double hz)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = (__u64)(NS_PER_S / hz),
		.disabled = true,
	};

	return attach(timers, bpf->progs.on_cpu_sample, counter_open(attr, cpu, 0),
		      attr.sample_period);
}

/* A fixed period gives every sample the same weight. Pinned, it takes no turns with others. */
static int start_event(struct cpu_timers *timers, const struct perfbpf_bpf *bpf,
		       const cpu_vec *cpus, unsigned int hz, struct error *err)
{
	const struct counter_event *event = timers->event;
	const struct perf_event_attr attr = {
		.type = event->type,
		.config = event->config,
		.sample_period = event->period * EVENT_PERIOD_HZ / hz | 1,
		.pinned = true,
		.disabled = true,
	};
	AUTO_FREE int *results = xcalloc(cpus->len, sizeof(*results));

	vec_for_each(cpu, cpus)
		results[cpu - cpus->items] =
			attach(timers, bpf->progs.on_event_sample,
			       counter_open(attr, *cpu, counter_pmu_of(PMU_ROOT, *cpu)),
			       attr.sample_period);

	const char *failure = counter_failure_on(results, cpus->len);

	return failure ? fail_event(event, failure, err) : 0;
}

static int fail_timers(int result, struct error *err)
{
	if (perf_fail_if_refused(err))
		return -1;
	return fail(err, ERROR_CANNOT_PROFILE,
		    "cannot start the sampling timers: %s. perfbpf needs sysfs, and room under "
		    "ulimit -n for a few descriptors a CPU.",
		    strerror(-result));
}

/*
 * Each CPU gets two timers that share the rate at random. One fixed period falls in step with a
 * target's own rhythm, and with the other CPUs: in a virtual machine an interrupt stalls a client
 * just long enough for its server's sample to find it idle.
 */
static int start_timers(struct cpu_timers *timers, struct perfbpf_bpf *bpf, const cpu_vec *cpus,
			unsigned int hz, struct error *err)
{
	vec_for_each(cpu, cpus) {
		double share = jitter(0.5, 1.0 / 3);

		if (!timers->links.len)
			bpf->bss->sampler_control.timer_cpu = *cpu;

		int result = start_timer(timers, bpf, *cpu, hz * share)
				     ?: start_timer(timers, bpf, *cpu, hz * (1 - share));

		if (result && result != -ENODEV) /* it has just gone offline */
			return fail_timers(result, err);
	}
	return timers->links.len ? 0 : fail_timers(-ENODEV, err);
}

COMPARISON(shortest_first, uint64_t, ASCENDING(*a, *b))

/*
 * The median of the holes that a quick timer tears into a loop of perfbpf's own; 0 if it saw none.
 * A preemption is a hole too. It uses up none of the loop's time, so that the interrupts outvote
 * it.
 */
static double measure_interrupt_ns(void)
{
	const uint64_t period_ns = 100 * NS_PER_US, least_hole_ns = 500, periods = 10;
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = period_ns };
	AUTO_CLOSE int fd = counter_open(attr, sched_getcpu(), 0);
	AUTO_VEC VEC(uint64_t) holes = { 0 };
	uint64_t now_ns = monotonic_ns(), end_ns = now_ns + periods * period_ns;

	while (fd >= 0 && now_ns < end_ns && holes.len < periods) {
		uint64_t last_ns = now_ns;

		now_ns = monotonic_ns();
		if (now_ns - last_ns < least_hole_ns)
			continue;
		*vec_push(&holes) = now_ns - last_ns;
		now_ns = monotonic_ns();
		end_ns += now_ns - last_ns;
	}
	vec_sort(&holes, shortest_first);

	size_t middle = holes.len / 2;

	return holes.len ? (double)holes.items[middle] : 0;
}

int cpu_timers_start(struct cpu_timers *timers, struct perfbpf_bpf *bpf, unsigned int hz,
		     struct error *err)
{
	AUTO_VEC cpu_vec cpus = cpus_online(POSSIBLE_CPUS);

	timers->interrupt_ns = measure_interrupt_ns();
	if (start_timers(timers, bpf, &cpus, hz, err))
		return -1;
	return timers->event ? start_event(timers, bpf, &cpus, hz, err) : 0;
}

void cpu_timers_set_rate(const struct cpu_timers *timers, struct perfbpf_bpf *bpf,
			 unsigned int halvings)
{
	if (halvings == bpf->bss->sampler_control.halvings)
		return;
	vec_for_each(timer, &timers->links)
		ioctl(timer->fd, PERF_EVENT_IOC_PERIOD, &(__u64){ timer->period << halvings });
	bpf->bss->sampler_control.halvings = halvings;
}

void cpu_timers_stop(struct cpu_timers *timers)
{
	vec_for_each(timer, &timers->links)
		bpf_link__destroy(timer->link);
	vec_free(&timers->links);
}
