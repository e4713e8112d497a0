#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <cmocka.h>

#include "collect/window/pacer.h"

#define DRAWS 10000

static void add_rate(struct pacer *pacer, const char *key, double cost_s)
{
	*vec_push(&pacer->rates) = (struct rate){ { key, key }, .cost_s = cost_s };
}

/* An interval of a second on one core, in which each costs that much at its full rate. */
static double pass_interval(struct pacer *pacer, const double *full_costs_s)
{
	for (size_t i = 0; i < 3; i++)
		pacer->rates.items[i].cost_s =
			full_costs_s[i] / (1 << pacer->rates.items[i].halvings);

	double cost_s = pacer_cost_s(pacer);

	pacer_fit_rates(pacer, 1, 1);
	return cost_s;
}

static struct pacer pacer_of_three(void)
{
	struct pacer pacer = { .max_overhead = 0.01 };

	add_rate(&pacer, "syscalls", 0);
	add_rate(&pacer, "heap", 0);
	add_rate(&pacer, NULL, 0);
	return pacer;
}

static void test_the_costliest_rate_is_lowered_until_the_whole_window_keeps_the_limit(void **state)
{
	struct pacer pacer = pacer_of_three();
	double spent_s = 0;

	(void)state;
	for (int second = 0; second < 10; second++)
		spent_s += pass_interval(&pacer, (double[]){ 0.016, 0.001, 0.003 });
	assert_true(spent_s <= 10 * 0.01 && spent_s > 10 * 0.006);
	assert_in_range(pacer.rates.items[0].halvings, 2, 3);
	assert_int_equal(pacer.rates.items[1].most_halvings, 0);
	assert_true(pacer.excess_overhead == 0);
	vec_free(&pacer.rates);
}

static void test_rates_rise_again_when_the_load_falls(void **state)
{
	struct pacer pacer = pacer_of_three();
	struct profile profile = { 0 };

	(void)state;
	for (int second = 0; second < 3; second++)
		pass_interval(&pacer, (double[]){ 0.05, 0.001, 0.003 });
	assert_true(pacer.rates.items[0].halvings >= 4);
	for (int second = 0; second < 20; second++)
		pass_interval(&pacer, (double[]){ 0.001, 0.001, 0.001 });
	assert_int_equal(pacer.rates.items[0].halvings, 0);
	pacer_report(&pacer, &profile);
	assert_true(profile.self_cost.lowered_rates.items[0].count >= 16);
	assert_non_null(strstr(profile.notes.items[0], "syscalls was reduced for "));
	profile_free(&profile);
	vec_free(&pacer.rates);
}

static void test_a_limit_below_the_fixed_cost_leaves_something_sampled(void **state)
{
	struct pacer pacer = pacer_of_three();

	(void)state;
	for (int second = 0; second < 10; second++)
		pass_interval(&pacer, (double[]){ 0.002, 0.002, 0.05 });
	assert_in_range(pacer.rates.items[0].halvings, 2, 4);
	vec_free(&pacer.rates);
}

static void test_a_cost_that_no_halving_lowers_is_reported(void **state)
{
	struct pacer pacer = { .max_overhead = 0.01 };
	struct profile profile = { 0 };

	(void)state;
	add_rate(&pacer, "endpoints", 0);
	for (int second = 0; second < 5; second++) {
		pacer.rates.items[0].cost_s = 0.04;
		pacer_fit_rates(&pacer, 1, 1);
	}
	pacer_report(&pacer, &profile);
	assert_non_null(strstr(profile.notes.items[1], "not kept: the profile cost 4.0%"));
	profile_free(&profile);
	vec_free(&pacer.rates);
}

static void test_halvings_do_not_go_back_and_forth_at_the_limit(void **state)
{
	(void)state;
	assert_int_equal(halvings_to_fit(8, 8, 0), 0);
	assert_int_equal(halvings_to_fit(128, 8, 0), 4);
	assert_int_equal(halvings_to_fit(63, 8, 4), 4);
	assert_int_equal(halvings_to_fit(2, 8, 4), 0);
}

static void test_a_limit_that_cannot_be_kept_is_reported(void **state)
{
	struct pacer pacer = { .max_overhead = 0.01 };
	struct profile profile = { 0 };

	(void)state;
	add_rate(&pacer, NULL, 0.08);
	pacer_fit_rates(&pacer, 1, 1);
	pacer_report(&pacer, &profile);
	assert_int_equal(profile.self_cost.lowered_rates.len, 0);
	assert_int_equal(profile.notes.len, 1);
	assert_non_null(strstr(profile.notes.items[0], "up to 8.0%"));
	profile_free(&profile);
	vec_free(&pacer.rates);
}

static void test_work_rests_until_it_is_paid_for(void **state)
{
	struct allowance allowance = CPU_ALLOWANCE(0.02, 0);

	(void)state;
	assert_int_equal(allowance_wait_ns(&allowance, NS_PER_S), 0);
	allowance_spend(&allowance, NS_PER_MS);
	assert_in_range(allowance_wait_ns(&allowance, NS_PER_S + 10 * NS_PER_MS),
			40 * NS_PER_MS - 1, 40 * NS_PER_MS + 1);
	assert_int_equal(allowance_wait_ns(&allowance, NS_PER_S + 51 * NS_PER_MS), 0);
}

static void test_only_an_allowance_that_saves_gains_from_a_quiet_time(void **state)
{
	(void)state;
	for (int saves = 0; saves <= 1; saves++) {
		struct allowance allowance = { .per_s = 100, .credit = 50, .saves = saves };

		allowance_wait_ns(&allowance, NS_PER_S);
		allowance_wait_ns(&allowance, 11 * NS_PER_S);
		allowance_spend(&allowance, 50);
		assert_int_equal(allowance_wait_ns(&allowance, 11 * NS_PER_S), 0);
		allowance_spend(&allowance, 100);
		assert_int_equal(allowance_wait_ns(&allowance, 11 * NS_PER_S),
				 saves ? 0 : NS_PER_S);
	}
}

/* Bursts of 100 in periods of 1,000 begin from `least` to `most`, and anywhere between. */
static void assert_begins(double spread, uint64_t least, uint64_t most)
{
	struct bursts bursts = { .length_ns = 100, .spread = spread };
	uint64_t earliest = UINT64_MAX, latest = 0, sum = 0, slack = (most - least) / 40;

	for (int i = 0; i < DRAWS; i++) {
		uint64_t begins = bursts_plan(&bursts, 5000, 1000) - 5000;

		earliest = MIN(earliest, begins);
		latest = MAX(latest, begins);
		sum += begins;
	}
	assert_in_range(earliest, least, least + slack);
	assert_in_range(latest, most - slack, most);
	assert_in_range(sum / DRAWS, (least + most) / 2 - slack, (least + most) / 2 + slack);
	assert_int_equal(bursts.period_end_ns, 6000);
}

static void test_a_burst_lies_inside_its_period_or_after_a_gap_of_the_right_mean(void **state)
{
	(void)state;
	assert_begins(0, 0, 900);
	assert_begins(0.5, 450, 1350);
	assert_begins(1, 0, 1800);
}

static void test_a_burst_shrinks_to_its_cost_and_grows_slowly(void **state)
{
	struct bursts bursts = { 0 };

	(void)state;
	bursts_fit(&bursts, 8 * NS_PER_MS, 400, 100, NS_PER_S);
	assert_int_equal(bursts.length_ns, 2 * NS_PER_MS);
	bursts_fit(&bursts, 8 * NS_PER_MS, 0, 100, NS_PER_S);
	assert_int_equal(bursts.length_ns, 32 * NS_PER_MS);
	bursts_fit(&bursts, 8 * NS_PER_MS, 0, 100, 10 * NS_PER_MS);
	assert_int_equal(bursts.length_ns, 10 * NS_PER_MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_the_costliest_rate_is_lowered_until_the_whole_window_keeps_the_limit),
		cmocka_unit_test(test_rates_rise_again_when_the_load_falls),
		cmocka_unit_test(test_a_limit_below_the_fixed_cost_leaves_something_sampled),
		cmocka_unit_test(test_a_cost_that_no_halving_lowers_is_reported),
		cmocka_unit_test(test_halvings_do_not_go_back_and_forth_at_the_limit),
		cmocka_unit_test(test_a_limit_that_cannot_be_kept_is_reported),
		cmocka_unit_test(test_work_rests_until_it_is_paid_for),
		cmocka_unit_test(test_only_an_allowance_that_saves_gains_from_a_quiet_time),
		cmocka_unit_test(
			test_a_burst_lies_inside_its_period_or_after_a_gap_of_the_right_mean),
		cmocka_unit_test(test_a_burst_shrinks_to_its_cost_and_grows_slowly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
