/* The error bars of sampled response times, over many seeded runs of the kernel's way to sample. */
#include <stdlib.h>

#include "tests/unit/served_profile.h"

#define RUNS 200
#define REQUESTS 20000
#define MOST_SKIP 18
#define STEPS_PER_DOUBLING 16

static void add_time(struct response_histogram *histogram, double ms, int64_t count)
{
	double from_ms = exp2(floor(log2(ms) * STEPS_PER_DOUBLING) / STEPS_PER_DOUBLING);

	histogram_add(histogram, &(struct response_bucket){ .from_ms = from_ms,
							    .count = count,
							    .total_ms = ms * (double)count,
							    .max_ms = ms });
}

/* Returns the true figures. */
static struct distribution sample(struct profile *p, unsigned short seed[3])
{
	struct response_histogram all = { 0 };
	int64_t skip = 0, untimed = 0;

	for (int i = 0; i < REQUESTS; i++) {
		double ms = 0.01 - 0.1 * log(1 - erand48(seed)) * (erand48(seed) < 0.1 ? 5 : 1);

		add_time(&all, ms, 1);
		if (skip-- > 0 && i + 1 < REQUESTS) {
			untimed++;
			continue;
		}
		add_time(&p->requests.histogram, ms, 1 + untimed);
		p->requests.untimed += untimed;
		untimed = 0;
		skip = nrand48(seed) % (MOST_SKIP + 1);
	}
	p->requests.seen = true;
	p->requests.count = REQUESTS;
	p->requests.timed_from_ms = 8;
	p->requests.response_ms = histogram_distribution(&p->requests.histogram);

	struct distribution truth = histogram_distribution(&all);

	vec_free(&all.buckets);
	return truth;
}

static void test_bars_hold_95_times_in_100_and_are_not_idly_wide(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	int mean = 0, p50 = 0, p99 = 0, max = 0, within_half = 0;
	double bias = 0;

	(void)state;
	for (int run = 0; run < RUNS; run++) {
		struct profile p = batch(1);
		struct distribution truth = sample(&p, seed);
		const struct distribution *shown = &p.requests.response_ms,
					  *error = &p.requests.response_ms_error;

		analyze_profile(&p);
		mean += fabs(shown->mean - truth.mean) <= error->mean;
		within_half += fabs(shown->mean - truth.mean) <= error->mean / 2;
		p50 += fabs(shown->p50 - truth.p50) <= error->p50;
		p99 += fabs(shown->p99 - truth.p99) <= error->p99;
		max += truth.max <= shown->max + error->max;
		bias += (shown->mean / truth.mean - 1) / RUNS;
		profile_free(&p);
	}
	assert_in_range(mean, 0.92 * RUNS, RUNS);
	assert_in_range(p50, 0.92 * RUNS, RUNS);
	assert_in_range(p99, 0.92 * RUNS, RUNS);
	assert_int_equal(max, RUNS);
	assert_in_range(within_half, 0, 0.8 * RUNS);
	assert_float_equal(bias, 0, 0.01);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bars_hold_95_times_in_100_and_are_not_idly_wide),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
