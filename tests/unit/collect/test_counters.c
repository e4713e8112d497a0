#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "collect/kernel/counter_sums.h"
#include "collect/kernel/perf_events.h"
#include "util/alloc.h"

#include <cmocka.h>

#define RAN_NS 1000000000ULL

struct outcome {
	struct counter_health health[COUNTERS];
	struct counters counters;
};

/* A second of an ordinary process, all of it read. */
static struct counter_sums ordinary(void)
{
	const __u64 millions[COUNTERS] = { 3000, 6000, 40, 4, 2000, 80, 1000, 10 };
	struct counter_sums sums = { .ran_ns = RAN_NS, .read_ns = RAN_NS, .weighted_ns = RAN_NS };

	for (int i = 0; i < COUNTERS; i++)
		sums.of[i] = (struct counter_reading){ millions[i] * 1000000, RAN_NS, RAN_NS };
	return sums;
}

static struct outcome outcome_at(const struct counter_sums *sums, double share)
{
	struct outcome outcome = { 0 };

	for (int i = 0; i < COUNTERS; i++)
		outcome.health[i].share = share;
	counter_sums_judge(sums, outcome.health);
	counter_sums_fill(sums, outcome.health, &outcome.counters);
	return outcome;
}

static void assert_says(const char *failure, const char *words)
{
	assert_non_null(failure);
	assert_non_null(strstr(failure, words));
}

static void test_whole_readings_are_exact(void **state)
{
	struct counter_sums sums = ordinary();
	struct counters counters = outcome_at(&sums, 1).counters;

	(void)state;
	assert_int_equal(counters.cycles, 3000000000);
	assert_int_equal(counters.instructions, 6000000000);
	assert_int_equal(counters.cache_references, 40000000);
	assert_int_equal(counters.cache_misses, 4000000);
	assert_int_equal(counters.l1d_loads, 2000000000);
	assert_int_equal(counters.l1d_misses, 80000000);
	assert_int_equal(counters.branches, 1000000000);
	assert_int_equal(counters.branch_misses, 10000000);
	assert_true(counters.counted_share == 1);
}

static void test_a_multiplexed_counter_is_scaled_by_its_own_time(void **state)
{
	struct counter_sums sums = ordinary();

	(void)state;
	sums.of[COUNTER_BRANCHES] = (struct counter_reading){ 250000000, RAN_NS, RAN_NS / 4 };

	struct counters counters = outcome_at(&sums, 1).counters;

	assert_int_equal(counters.branches, 1000000000);
	assert_int_equal(counters.cycles, 3000000000);
	assert_true(counters.counted_share == 0.25);
}

static void test_readings_without_times_are_scaled_by_the_machines(void **state)
{
	const struct counter_reading machine = { 7, 8 * RAN_NS, 4 * RAN_NS };
	struct counter_sums sums = ordinary();
	struct counters counters =
		outcome_at(&sums, counter_health_of(&machine, false).share).counters;

	(void)state;
	assert_int_equal(counters.cycles, 6000000000);
	assert_true(counters.counted_share == 0.5);
	assert_true(counter_health_of(&machine, true).share == 1);
}

static void test_time_slices_that_were_read_stand_for_the_others(void **state)
{
	struct counter_sums sums = ordinary();

	(void)state;
	sums.read_ns = RAN_NS / 8;
	sums.ran_ns = RAN_NS * 5 / 4;

	struct counters counters = outcome_at(&sums, 1).counters;

	assert_int_equal(counters.instructions, 7500000000);
	assert_true(fabs(counters.counted_share - 0.1) < 1e-9);
}

static void test_a_counter_that_had_no_turn_is_unknown(void **state)
{
	struct counter_sums sums = ordinary();

	(void)state;
	sums.of[COUNTER_L1D_LOADS] = (struct counter_reading){ 0, RAN_NS, 0 };

	struct outcome outcome = outcome_at(&sums, 1);

	assert_says(outcome.health[COUNTER_L1D_LOADS].failure, "too briefly");
	assert_int_equal(outcome.counters.l1d_loads, UNKNOWN_COUNT);
	assert_int_equal(outcome.counters.l1d_misses, 80000000);
	assert_true(outcome.counters.counted_share == 1);
}

static void test_a_process_that_never_ran_counts_nothing(void **state)
{
	(void)state;
	assert_int_equal(outcome_at(&(struct counter_sums){ 0 }, 1).counters.cycles, 0);
}

static void test_absurd_counters_are_unknown_each_on_its_own(void **state)
{
	struct counter_sums sums = ordinary();

	(void)state;
	sums.of[COUNTER_CYCLES].count = -5; /* it ran backwards */
	sums.of[COUNTER_L1D_LOADS].count = 1ULL << 48;
	sums.of[COUNTER_CACHE_MISSES].count = 5 * sums.of[COUNTER_CACHE_REFERENCES].count;

	struct outcome outcome = outcome_at(&sums, 1);

	assert_says(outcome.health[COUNTER_CYCLES].failure, "more than a core can do");
	assert_says(outcome.health[COUNTER_L1D_LOADS].failure, "more than a core can do");
	assert_says(outcome.health[COUNTER_CACHE_MISSES].failure, "more misses than");
	assert_int_equal(outcome.counters.cycles, UNKNOWN_COUNT);
	assert_int_equal(outcome.counters.cache_misses, UNKNOWN_COUNT);
	assert_int_equal(outcome.counters.cache_references, 40000000);
	assert_int_equal(outcome.counters.l1d_misses, 80000000);
}

static void test_stuck_and_crowded_out_counters_say_which(void **state)
{
	(void)state;
	assert_says(counter_health_of(&(struct counter_reading){ 0, 9, 9 }, true).failure, "stuck");
	assert_says(counter_health_of(&(struct counter_reading){ 0, 9, 0 }, true).failure, "hold");
	assert_null(counter_health_of(&(struct counter_reading){ 1, 9, 9 }, true).failure);
}

static void test_a_counter_must_open_on_every_online_cpu(void **state)
{
	(void)state;
	assert_null(counter_failure_on((int[]){ 5, -ENODEV, 6 }, 3));
	assert_says(counter_failure_on((int[]){ 5, -ENOENT }, 2), "kinds of core");
	assert_says(counter_failure_on((int[]){ -ENOENT, -ENODEV }, 2), "no such");
	assert_says(counter_failure_on((int[]){ 5, -EMFILE }, 2), "descriptors");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_whole_readings_are_exact),
		cmocka_unit_test(test_a_multiplexed_counter_is_scaled_by_its_own_time),
		cmocka_unit_test(test_readings_without_times_are_scaled_by_the_machines),
		cmocka_unit_test(test_time_slices_that_were_read_stand_for_the_others),
		cmocka_unit_test(test_a_counter_that_had_no_turn_is_unknown),
		cmocka_unit_test(test_a_process_that_never_ran_counts_nothing),
		cmocka_unit_test(test_absurd_counters_are_unknown_each_on_its_own),
		cmocka_unit_test(test_stuck_and_crowded_out_counters_say_which),
		cmocka_unit_test(test_a_counter_must_open_on_every_online_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
