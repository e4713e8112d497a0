/* The estimator of sampled allocations, on simulated windows whose totals are known. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "collect/signals/heap/estimate.h"
#include "util/alloc.h"

#include <cmocka.h>

#define PERIODS 20
#define PERIOD_MS 500
#define WINDOW_MS (PERIODS * PERIOD_MS)
#define TRIALS 2000

/* It switches between two rates, in calls a millisecond, after random times of these means. */
struct workload {
	double quiet_rate, busy_rate, quiet_ms, busy_ms;
	enum exposure by;
	double chance; /* that the one process which works is chosen */
};

static double uniform(unsigned int *seed)
{
	return rand_r(seed) / (RAND_MAX + 1.0);
}

/* Returns the calls in all. Requests make 2 to 4 each. */
static double simulate(const struct workload *workload, unsigned int *seed, double *calls,
		       double *requests)
{
	bool is_busy = uniform(seed) * (workload->quiet_ms + workload->busy_ms) < workload->busy_ms;
	double total = 0;

	for (int ms = 0; ms < WINDOW_MS; ms++) {
		is_busy ^= uniform(seed) * (is_busy ? workload->busy_ms : workload->quiet_ms) < 1;
		calls[ms] = floor((is_busy ? workload->busy_rate : workload->quiet_rate) *
					  (0.5 + uniform(seed)) +
				  uniform(seed));
		requests[ms] = calls[ms] / (2 + 2 * uniform(seed));
		total += calls[ms];
	}
	return total;
}

/* Returns the estimate over the truth. A burst is short after one that saw much, as real ones are.
 */
static double try_once(const struct workload *workload, unsigned int *seed, bool *holds)
{
	static double calls[WINDOW_MS], requests[WINDOW_MS];
	struct burst_sums bursts = { 0 };
	struct quantity_sums sums = { 0 };
	struct scaling scaling = { &bursts, workload->by, 0 };
	struct estimate estimate = { 0 };
	double truth = simulate(workload, seed, calls, requests);

	for (int period = 0, length_ms = 1; period < PERIODS; period++) {
		int from = period * PERIOD_MS + rand_r(seed) % (PERIOD_MS - length_ms + 1);
		bool is_chosen = uniform(seed) < workload->chance;
		double seconds = length_ms / 1000.0, seen = 0;
		struct burst burst = { PERIOD_MS / 1000.0,
				       is_chosen ? workload->chance : 1 - workload->chance,
				       { seconds, seconds, seconds },
				       .requests = 0 };

		for (int ms = from; is_chosen && ms < from + length_ms; ms++) {
			seen += calls[ms];
			burst.requests += requests[ms];
		}
		burst_sums_add(&bursts, &burst);
		quantity_sums_add(&sums, seen, &burst);
		length_ms = (int)fmin(ceil(100 * length_ms / (seen + 1)), 50);
	}
	for (int ms = 0; ms < WINDOW_MS; ms++)
		scaling.whole += workload->by == BY_TIME ? 0.001 : requests[ms];
	estimate_add(&estimate, &scaling, &sums, 1);
	*holds = fabs(estimate.value - truth) <= estimate_error(&estimate, &scaling);
	return estimate.value / truth;
}

static void test_estimates_are_unbiased_and_hold_the_truth_95_times_in_100(void **state)
{
	static const struct workload workloads[] = {
		{ 50, 50, 100, 100, BY_TIME, 1 },	/* steady */
		{ 0.02, 0.02, 100, 100, BY_TIME, 1 },	/* a rare site */
		{ 1, 100, 700, 300, BY_TIME, 1 },	/* phases */
		{ 1, 100, 80, 20, BY_TIME, 1 },		/* spikes */
		{ 50, 50, 100, 100, BY_TIME, 0.6 },	/* one of several processes */
		{ 1, 100, 700, 300, BY_REQUESTS, 0.6 }, /* a load that comes and goes */
	};
	unsigned int seed = 1;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(workloads); i++) {
		double mean = 0;
		int held = 0;

		for (int trial = 0; trial < TRIALS; trial++) {
			bool holds;

			mean += try_once(&workloads[i], &seed, &holds) / TRIALS;
			held += holds;
		}
		assert_float_equal(mean, 1, 0.05);
		assert_true(held >= 0.95 * TRIALS);
	}
}

/* Four periods of a second, each with a burst of `seconds` that sees 1,000 calls. */
static double error_of(double seconds, double least_work_s, double *value)
{
	const struct burst burst = { 1, 1, { seconds, seconds, least_work_s }, .requests = 0 };
	struct burst_sums bursts = { 0 };
	struct quantity_sums sums = { 0 };
	const struct scaling scaling = { &bursts, BY_TIME, 4 };
	struct estimate estimate = { 0 };

	for (int i = 0; i < 4; i++) {
		burst_sums_add(&bursts, &burst);
		quantity_sums_add(&sums, 1000, &burst);
	}
	estimate_add(&estimate, &scaling, &sums, 1);
	*value = estimate.value;
	return estimate_error(&estimate, &scaling);
}

static void test_the_error_is_no_wider_than_its_causes(void **state)
{
	double value;

	(void)state;
	assert_true(error_of(1, 1, &value) == 0 && value == 4000);
	/* Counting 4,000 calls is good to 1.6%. */
	assert_float_equal(error_of(0.01, 0.01, &value) / 400000, 0.031, 0.003);
	assert_float_equal(value, 400000, 1);
	/* The probes may have taken a fifth of the time. */
	assert_float_equal(error_of(0.01, 0.008, &value) / 400000, 0.281, 0.003);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_estimates_are_unbiased_and_hold_the_truth_95_times_in_100),
		cmocka_unit_test(test_the_error_is_no_wider_than_its_causes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
