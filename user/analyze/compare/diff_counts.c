/* The parts of a diff that count events: syscalls and counters. */
#include "analyze/compare/diff_sections.h"

#include <math.h>
#include <string.h>

#include "profile/stacks.h"
#include "profile/syscall_bursts.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define TIMING_TOLERANCE 0.5
/* A profile does not keep the spread between its bursts, so these are assumed. */
#define BURST_SPREAD 0.5
#define CALLS_IN_A_ROW 4

static struct ratio_part read_activity(const struct interval *interval, int unused)
{
	(void)unused;
	return (struct ratio_part){ interval->cpu.seconds, interval->seconds };
}

/* As a share. An uneven load adds to it, as the bursts may catch or miss the busy moments. */
static double bursts_error(const struct profile *profile)
{
	double bursts = fmax(profile->window.seconds * SYSCALL_BURSTS_PER_S, 1);
	double pace = profile->cpu.seconds / profile->window.seconds;
	double uneven = noise_of_intervals(profile, pace, read_activity, 0).error / pace;

	return hypot(BURST_SPREAD / sqrt(bursts), fmax(uneven, 0));
}

/* How often a thread waits depends on how its work happens to arrive. */
static bool follows_timing(const char *name)
{
	static const char *const parts[] = { "poll", "select", "futex", "yield" };

	return array_find(part, parts, strstr(name, *part)) && !after_prefix(name, "epoll_c");
}

static void add_syscalls(const struct comparison *comparison, enum side side, struct table *table)
{
	const struct profile *profile = comparison->sides[side];
	double error = 0;

	if (profile->syscalls_mode == SYSCALLS_SAMPLED) {
		error = bursts_error(profile);
		table->absent[side].weight =
			SYSCALL_BURST_WEIGHT * CALLS_IN_A_ROW / comparison->divisors[side];
		table->note = "Sampled, so the noise is wide; --syscalls exact counts each call.";
	} else if (profile->syscalls_mode != SYSCALLS_EXACT) {
		table->missing[side] = "syscalls were not counted";
		return;
	}
	vec_for_each(call, &profile->syscalls) {
		struct entry entry = counted_entry(comparison, side, count_value(call->count), 1);

		entry.name = text_or_empty(call->name);
		if (follows_timing(entry.name))
			entry.tolerance.least = fmax(entry.tolerance.least, TIMING_TOLERANCE);
		entry.reading.error = error * entry.reading.value;
		entry.reading.weight = table->absent[side].weight;
		*vec_push(&table->entries) = entry;
	}
}

void diff_syscalls(struct comparison *comparison)
{
	struct table table = { .id = SECTION_SYSCALLS,
			       .title = table_title(comparison, "Syscalls"),
			       .note = COUNTED_NOTE,
			       .least_of_total = LEAST_COUNT_SHARE };

	for (enum side side = 0; side < SIDES; side++)
		add_syscalls(comparison, side, &table);
	table_finish(comparison, &table);
}

#define COUNTER(member) #member, offsetof(struct counters, member)

/* The tolerances grow with how much a count depends on the machine's other work. */
static const struct counter {
	const char *name;
	size_t offset;
	double tolerance, least_events;
} counters[] = {
	{ COUNTER(instructions), 0.02, 1e6 },	  { COUNTER(branches), 0.02, 1e6 },
	{ COUNTER(l1d_loads), 0.02, 1e6 },	  { COUNTER(cycles), 0.10, 1e7 },
	{ COUNTER(branch_misses), 0.25, 1e5 },	  { COUNTER(l1d_misses), 0.25, 1e5 },
	{ COUNTER(cache_references), 0.25, 1e5 }, { COUNTER(cache_misses), 0.25, 1e5 },
	{ COUNTER(page_faults), 0.10, 100 },	  { COUNTER(major_faults), 0.50, 20 },
	{ COUNTER(context_switches), 0.50, 500 }, { COUNTER(migrations), 0.75, 500 },
};

void diff_counters(struct comparison *comparison)
{
	struct table table = {
		.id = SECTION_COUNTERS,
		.title = table_title(comparison, "Counters"),
		.note = "The noise is assumed: from 2% for instructions to 75% for migrations.",
	};

	if (comparison->sides[BEFORE]->counters.cycles == UNKNOWN_COUNT &&
	    comparison->sides[AFTER]->counters.cycles == UNKNOWN_COUNT)
		table.note =
			"Neither side has the hardware's cycles. The noise of the rest is assumed.";
	for (size_t i = 0; i < ARRAY_LEN(counters); i++) {
		for (enum side side = 0; side < SIDES; side++) {
			const int64_t *count =
				member_at(&comparison->sides[side]->counters, counters[i].offset);
			struct entry entry =
				counted_entry(comparison, side, count_value(*count), 1);

			entry.name = counters[i].name;
			entry.tolerance.least = fmax(entry.tolerance.least, counters[i].tolerance);
			entry.least = counters[i].least_events / comparison->divisors[side];
			*vec_push(&table.entries) = entry;
		}
	}
	table_finish(comparison, &table);
}
