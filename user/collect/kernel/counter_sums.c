#include "collect/kernel/counter_sums.h"

#include <math.h>

#include "collect/kernel/perf_events.h"
#include "util/alloc.h"

/* Counters are on the hardware at different times, and processors count speculated events too. */
#define PART_SLACK 2
#define FEW_EVENTS 10000
#define SLACK_NS 10000.0 /* a time slice leaves out the reads at its ends */

/* Well above what any core does. */
static const double most_per_ns[COUNTERS] = {
	[COUNTER_CYCLES] = 10,	     [COUNTER_INSTRUCTIONS] = 100, [COUNTER_CACHE_REFERENCES] = 50,
	[COUNTER_CACHE_MISSES] = 10, [COUNTER_L1D_LOADS] = 50,	   [COUNTER_L1D_MISSES] = 10,
	[COUNTER_BRANCHES] = 50,     [COUNTER_BRANCH_MISSES] = 10,
};

static const struct {
	enum counter part, whole;
	const char *failure;
} parts[] = {
	{ COUNTER_CACHE_MISSES, COUNTER_CACHE_REFERENCES,
	  "the counter is absurd: it read far more misses than there were references" },
	{ COUNTER_L1D_MISSES, COUNTER_L1D_LOADS,
	  "the counter is absurd: it read far more misses than there were loads" },
	{ COUNTER_BRANCHES, COUNTER_INSTRUCTIONS,
	  "the counter is absurd: it read far more branches than there were instructions" },
	{ COUNTER_BRANCH_MISSES, COUNTER_BRANCHES,
	  "the counter is absurd: it read far more misses than there were branches" },
};

void counter_sums_add(struct counter_sums *sum, const struct counter_sums *part)
{
	for (int i = 0; i < COUNTERS; i++) {
		sum->of[i].count += part->of[i].count;
		sum->of[i].enabled_ns += part->of[i].enabled_ns;
		sum->of[i].running_ns += part->of[i].running_ns;
	}
	sum->ran_ns += part->ran_ns;
	sum->read_ns += part->read_ns;
	sum->weighted_ns += part->weighted_ns;
}

static double running_share(const struct counter_reading *reading)
{
	return reading->enabled_ns
		       ? fmin(1, (double)reading->running_ns / (double)reading->enabled_ns)
		       : 0;
}

/* perfbpf itself runs while the counters do, so a sound one cannot read 0 for the whole machine. */
struct counter_health counter_health_of(const struct counter_reading *machine, bool reads_times)
{
	if (!running_share(machine))
		return (struct counter_health){
			.failure = "other programs hold all of the processor's counters"
		};
	if (!machine->count)
		return (struct counter_health){ .failure = "the counter is stuck at 0" };
	return (struct counter_health){ .share = reads_times ? 1 : running_share(machine) };
}

/* NAN if the process ran, but never while this counter was read. */
static double scaled_count(const struct counter_sums *sums, const struct counter_health *health,
			   enum counter counter)
{
	double share = running_share(&sums->of[counter]) * health[counter].share;

	if (!sums->ran_ns)
		return 0;
	if (!share || !sums->weighted_ns)
		return NAN;
	return (double)sums->of[counter].count / share *
	       ((double)sums->ran_ns / (double)sums->weighted_ns);
}

void counter_sums_judge(const struct counter_sums *sums, struct counter_health health[COUNTERS])
{
	for (int i = 0; i < COUNTERS; i++) {
		if (health[i].failure)
			continue;

		double count = scaled_count(sums, health, i);

		if (isnan(count))
			health[i].failure =
				"the target ran too briefly for the counter to get a turn";
		else if (count > most_per_ns[i] * ((double)sums->ran_ns + SLACK_NS))
			health[i].failure = "the counter is absurd: it read more than a core can "
					    "do in the time";
	}
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (!health[parts[i].part].failure && !health[parts[i].whole].failure &&
		    scaled_count(sums, health, parts[i].part) >
			    PART_SLACK * scaled_count(sums, health, parts[i].whole) + FEW_EVENTS)
			health[parts[i].part].failure = parts[i].failure;
}

static double counted_share(const struct counter_sums *sums, const struct counter_health *health,
			    enum counter counter)
{
	if (!sums->ran_ns)
		return 1;
	return running_share(&sums->of[counter]) * health[counter].share *
	       fmin(1, (double)sums->read_ns / (double)sums->ran_ns);
}

void counter_sums_fill(const struct counter_sums *sums,
		       const struct counter_health health[COUNTERS], struct counters *counters)
{
	counters->counted_share = NAN;
	for (int i = 0; i < COUNTERS; i++) {
		int64_t *count = (int64_t *)((char *)counters + counter_events[i].offset);

		*count = UNKNOWN_COUNT;
		if (health[i].failure)
			continue;
		*count = llround(scaled_count(sums, health, i));
		counters->counted_share =
			fmin(counters->counted_share, counted_share(sums, health, i));
	}
}
