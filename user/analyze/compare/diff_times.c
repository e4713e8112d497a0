/* The figures of a diff that come from the clock. Their noise is the intervals' spread. */
#include "analyze/compare/diff_sections.h"

#include <math.h>
#include <string.h>

#include "util/alloc.h"
#include "util/units.h"
#include "analyze/derive/breakdown.h"

/* Of a whole window: about what one late wake-up costs. */
#define LEAST_TOTAL_MS 10.0
#define LEAST_STATE_SHARE 0.02

enum metric {
	THROUGHPUT,
	RESPONSE,
	MEDIAN,
	TAIL,
	DEMAND,
	UTILIZATION,
	CPU_TIME,
	ELAPSED,
};

#define ANY_BASIS (1 << PER_REQUEST | 1 << PER_SECOND | 1 << PER_RUN)

static const struct headline {
	const char *name;
	enum metric metric;
	enum diff_unit unit;
	unsigned int bases;
	bool of_requests;
} headlines[] = {
	{ "elapsed time", ELAPSED, DIFF_MS, 1 << PER_RUN, false },
	{ "CPU time", CPU_TIME, DIFF_MS, 1 << PER_RUN | 1 << PER_SECOND, false },
	{ "X throughput", THROUGHPUT, DIFF_PER_SECOND, ANY_BASIS, true },
	{ "R response time", RESPONSE, DIFF_MS, ANY_BASIS, true },
	{ "R p50", MEDIAN, DIFF_MS, ANY_BASIS, true },
	{ "R p99", TAIL, DIFF_MS, ANY_BASIS, true },
	{ "D CPU per request", DEMAND, DIFF_MS, ANY_BASIS, true },
	{ "U utilization", UTILIZATION, DIFF_SHARE, ANY_BASIS, false },
};

static double requests_in(const struct interval *interval)
{
	return interval->requests.seen ? fmax((double)interval->requests.count, 0) : 0;
}

static struct ratio_part read_metric(const struct interval *interval, int metric)
{
	const struct distribution *response = &interval->requests.response_ms;
	double count = requests_in(interval), cpu_ms = interval->cpu.seconds * MS_PER_S;

	switch (metric) {
	case THROUGHPUT:
		return (struct ratio_part){ count, interval->seconds };
	case RESPONSE:
		return (struct ratio_part){ response->mean * count, count };
	case MEDIAN:
		return (struct ratio_part){ response->p50 * count, count };
	case TAIL:
		return (struct ratio_part){ response->p99 * count, count };
	case DEMAND:
		return (struct ratio_part){ cpu_ms, count };
	case UTILIZATION:
		return (struct ratio_part){ interval->cpu.seconds,
					    interval->seconds * interval->cpu.cores };
	default:
		return (struct ratio_part){ cpu_ms, interval->seconds };
	}
}

static double value_of(const struct profile *profile, enum metric metric, double divisor)
{
	const double values[] = {
		[THROUGHPUT] = profile->requests.per_second,
		[RESPONSE] = profile->requests.response_ms.mean,
		[MEDIAN] = profile->requests.response_ms.p50,
		[TAIL] = profile->requests.response_ms.p99,
		[DEMAND] = profile->requests.demand_ms,
		[UTILIZATION] = profile->cpu.utilization,
		[CPU_TIME] = profile->cpu.seconds * MS_PER_S / divisor,
		[ELAPSED] = profile->window.seconds * MS_PER_S,
	};

	return metric <= DEMAND && !profile->requests.seen ? NAN : values[metric];
}

/* The seconds of a command are its phases, not repeats of one measurement. */
static struct reading timed(const struct comparison *comparison, enum side side, double value,
			    ratio_reader *read, int which)
{
	if (comparison->basis == PER_RUN)
		return (struct reading){ .value = value, .error = NAN };
	return noise_of_intervals(comparison->sides[side], value, read, which);
}

static struct entry headline_entry(const struct comparison *comparison, enum side side,
				   const struct headline *headline)
{
	const struct profile *profile = comparison->sides[side];
	double divisor = comparison->divisors[side];
	enum metric metric = headline->metric;
	struct entry entry = {
		.name = headline->name,
		.unit = headline->unit,
		.side = side,
		.reading = timed(comparison, side, value_of(profile, metric, divisor), read_metric,
				 metric),
		.tolerance = CPU_TOLERANCE,
	};

	if (metric == RESPONSE)
		entry.tolerance = WAIT_TOLERANCE;
	else if (metric == MEDIAN || metric == TAIL)
		entry.tolerance = TAIL_TOLERANCE;
	else if (metric == UTILIZATION)
		entry.least =
			LEAST_TOTAL_MS / MS_PER_S / profile->window.seconds / profile->cpu.cores;
	else if (metric != THROUGHPUT)
		entry.least = LEAST_TOTAL_MS / divisor;
	if (metric == CPU_TIME && comparison->basis == PER_SECOND)
		entry.name = "CPU time per second";
	return entry;
}

static const char *spread_note(const struct comparison *comparison, const struct table *table)
{
	vec_for_each(entry, &table->entries)
		if (isfinite(entry->reading.value) && isnan(entry->reading.error))
			return profile_textf(
				comparison->texts,
				"%s, so the noise is assumed: 25%% for CPU time and rates, 50%% "
				"for waiting.",
				comparison->basis == PER_RUN
					? "One run of each shows no spread"
					: "A side has too few intervals to show its spread");
	return "The noise is from the spread between each profile's intervals.";
}

void diff_headline(struct comparison *comparison)
{
	struct table table = { .id = SECTION_HEADLINE, .title = "Overall", .fixed = true };
	enum metric cpu = comparison->basis == PER_REQUEST ? DEMAND : CPU_TIME;
	bool requests =
		comparison->sides[BEFORE]->requests.seen || comparison->sides[AFTER]->requests.seen;
	size_t cpu_row = 0;

	for (size_t i = 0; i < ARRAY_LEN(headlines); i++) {
		if (!(headlines[i].bases & 1 << comparison->basis) ||
		    (headlines[i].of_requests && !requests))
			continue;
		if (headlines[i].metric == cpu)
			cpu_row = table.entries.len / SIDES;
		for (enum side side = 0; side < SIDES; side++)
			*vec_push(&table.entries) = headline_entry(comparison, side, &headlines[i]);
	}
	table.note = spread_note(comparison, &table);
	comparison->cpu_noise =
		row_noise_share(&table_finish(comparison, &table)->rows.items[cpu_row]);
}

static double thread_ms(const struct time_split *time, int phase)
{
	return MS_PER_S * time_in_phase_s(time, phase);
}

static struct ratio_part read_thread_state(const struct interval *interval, int phase)
{
	return (struct ratio_part){ thread_ms(&interval->time, phase), interval->seconds };
}

static struct ratio_part read_request_state(const struct interval *interval, int phase)
{
	double count = requests_in(interval);

	return (struct ratio_part){ interval->requests.split_ms[phase] * count, count };
}

static struct entry state_entry(const struct comparison *comparison, enum side side, int phase)
{
	const struct profile *profile = comparison->sides[side];
	double divisor = comparison->divisors[side];
	struct entry entry = {
		.name = phase_name(phase),
		.unit = DIFF_MS,
		.side = side,
		.tolerance = phase == PHASE_RUNNING ? CPU_TOLERANCE : WAIT_TOLERANCE,
		.least = LEAST_TOTAL_MS / divisor,
	};

	if (comparison->basis == PER_REQUEST)
		entry.reading = timed(comparison, side, profile->requests.split_ms[phase],
				      read_request_state, phase);
	else
		entry.reading = timed(comparison, side, thread_ms(&profile->time, phase) / divisor,
				      read_thread_state, phase);
	return entry;
}

void diff_states(struct comparison *comparison)
{
	struct table table = {
		.id = SECTION_STATES,
		.title = comparison->basis == PER_REQUEST
				 ? "A request's time, by state"
				 : table_title(comparison, "Threads' time by state"),
		.least_of_total = LEAST_STATE_SHARE,
	};

	for (int phase = 0; phase < PHASES; phase++)
		for (enum side side = 0; side < SIDES; side++)
			*vec_push(&table.entries) = state_entry(comparison, side, phase);
	table.note = spread_note(comparison, &table);

	const struct diff_section *section = table_finish(comparison, &table);

	vec_for_each(row, &section->rows)
		for (int phase = 0; phase < PHASES; phase++)
			if (strcmp(row->name, phase_name(phase)) == 0)
				comparison->state_noise[phase] = row_noise_share(row);
}
