/* Hardware counters, of each process and of all. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/map_walk.h"
#include "collect/kernel/perf_events.h"
#include "collect/signals/counters/set.h"
#include "collect/window/signal.h"
#include "util/alloc.h"

static void configure(struct signal_instance *self)
{
	counters_configure(self->state, self->window->bpf);
}

static int attach(struct signal_instance *self, struct error *err)
{
	return counters_attach(self->state, err);
}

static int start(struct signal_instance *self, struct error *err)
{
	(void)err;
	counters_run(self->state, true);
	return 0;
}

static void settle(struct signal_instance *self, enum pass pass)
{
	if (pass == PASS_CLOSE)
		counters_run(self->state, false);
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	(void)self;
	return (double)reading->counts.tallies[TALLY_COUNTER_READ_NS];
}

static bool take_exited(const void *process_id, const void *sums, void *threads)
{
	struct member *member = thread_table_find(threads, *(const __u64 *)process_id);

	if (!member || !member->exited)
		return false;
	counter_sums_add(&member->counter_sums, sums);
	return true;
}

static void take_exits(struct signal_instance *self)
{
	const struct counter_set *set = self->state;

	if (set->bpf)
		map_walk(set->bpf->maps.counter_sums, take_exited, &self->window->threads);
}

struct last_drain {
	struct thread_table *threads;
	struct counter_sums unlisted;
};

static bool take_any(const void *process_id, const void *sums, void *context)
{
	struct last_drain *drain = context;
	struct member *member = thread_table_find(drain->threads, *(const __u64 *)process_id);

	counter_sums_add(member ? &member->counter_sums : &drain->unlisted, sums);
	return false;
}

static struct counter_reading read_machine(const struct counter_set *set, enum counter counter)
{
	struct counter_reading sum = { 0 }, reading;

	for (unsigned int cpu = 0; cpu < set->cpus; cpu++) {
		int fd = set->fds[COUNTERS * cpu + counter];

		if (fd < 0 || read(fd, &reading, sizeof(reading)) != sizeof(reading))
			continue;
		sum.count += reading.count;
		sum.enabled_ns += reading.enabled_ns;
		sum.running_ns += reading.running_ns;
	}
	return sum;
}

/* Returns the sums of the whole target. */
static struct counter_sums take_readings(struct counter_set *set, struct thread_table *threads)
{
	struct last_drain drain = { .threads = threads };

	if (!set->bpf)
		return drain.unlisted;
	for (int i = 0; i < COUNTERS; i++) {
		if (set->health[i].failure)
			continue;

		struct counter_reading machine = read_machine(set, i);

		set->health[i] =
			counter_health_of(&machine, set->bpf->rodata->counter_settings.reads_times);
	}
	map_walk(set->bpf->maps.counter_sums, take_any, &drain);

	struct counter_sums all = drain.unlisted;

	thread_table_for_each(member, threads)
		counter_sums_add(&all, &member->counter_sums);
	return all;
}

/* `known` has the failures that are explained already. */
static void fill_member(struct member *member, const struct counter_health *known,
			struct profile *profile)
{
	struct counter_sums sums = member->counter_sums;
	struct counter_health health[COUNTERS];

	/* A process whose readings were all lost must not pass for one that never ran. */
	if (!sums.ran_ns)
		vec_for_each(row, &member->threads)
			sums.ran_ns += row->totals.running_ns;
	memcpy(health, known, sizeof(health));
	counter_sums_judge(&sums, health);
	counter_sums_fill(&sums, health, &member->counters);
	for (int i = 0; i < COUNTERS; i++) {
		if (known[i].failure || !health[i].failure)
			continue;

		AUTO_FREE char *path = xasprintf("processes.%s", counter_events[i].path);

		profile_unavailable(profile, path, health[i].failure);
	}
}

static void read_counters(struct signal_instance *self, struct reading *reading)
{
	struct counter_set *set = self->state;
	struct profile *profile = reading->profile;
	struct counter_sums all = take_readings(set, reading->threads);

	counter_sums_judge(&all, set->health);
	counter_sums_fill(&all, set->health, &profile->counters);
	for (int i = 0; i < COUNTERS; i++)
		if (set->health[i].failure)
			profile_unavailable(profile, counter_events[i].path,
					    set->health[i].failure);
	if (isnan(profile->counters.counted_share))
		profile_unavailable(profile, "counters.counted_share",
				    "no hardware counter was read");
	thread_table_for_each(member, reading->threads)
		fill_member(member, set->health, profile);
}

static void close_counters(struct signal_instance *self)
{
	counters_close(self->state);
}

const struct signal counters_signal = {
	.state_size = sizeof(struct counter_set),
	.configure = configure,
	.attach = attach,
	.start = start,
	.take_exits = take_exits,
	.settle = settle,
	.cost_ns = cost_ns,
	.read = read_counters,
	.close = close_counters,
};
