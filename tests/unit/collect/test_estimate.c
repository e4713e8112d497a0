#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include "collect/signals/heap/estimate.h"

#include <cmocka.h>

#define SLICES 2000
#define TRIALS 1000

/* Sees one slice in `every` of a window whose rate drifts. Returns whether the truth is covered. */
static int covers_truth(unsigned int *seed, int every)
{
	struct burst_sums bursts = { 0 };
	struct quantity_sums sums = { 0 };
	double requests = 0, truth = 0;

	for (int slice = 0; slice < SLICES; slice++) {
		double exposure[EXPOSURES] = { [BY_REQUESTS] = 10 + rand_r(seed) % 90 };
		double calls =
			exposure[BY_REQUESTS] * (3 + rand_r(seed) % 3 + 2.0 * slice / SLICES);

		requests += exposure[BY_REQUESTS];
		truth += calls;
		if (rand_r(seed) % every)
			continue;
		burst_sums_add(&bursts, exposure);
		quantity_sums_add(&sums, calls, exposure);
	}

	struct estimate estimate = estimate_total(&bursts, &sums, BY_REQUESTS, requests, 1);

	assert_true(estimate.error < 0.5 * truth);
	return fabs(estimate.value - truth) <= estimate.error + 1e-6;
}

static void test_the_interval_holds_the_truth_about_95_times_in_100(void **state)
{
	unsigned int seed = 1;
	int covered = 0;

	(void)state;
	for (int trial = 0; trial < TRIALS; trial++)
		covered += covers_truth(&seed, 50);
	assert_in_range(covered, 920, 980);
}

static void test_a_window_seen_whole_has_no_error(void **state)
{
	struct burst_sums bursts = { 0 };
	struct quantity_sums sums = { 0 };
	const double exposure[EXPOSURES] = { [BY_TIME] = 1 };

	(void)state;
	for (int calls = 1; calls <= 4; calls++) {
		burst_sums_add(&bursts, exposure);
		quantity_sums_add(&sums, calls, exposure);
	}

	struct estimate estimate = estimate_total(&bursts, &sums, BY_TIME, 4, 1);

	assert_true(estimate.value == 10 && estimate.error == 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_interval_holds_the_truth_about_95_times_in_100),
		cmocka_unit_test(test_a_window_seen_whole_has_no_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
