/* The estimator of sampled syscalls, on simulated loads whose true counts are known. */
#include "tests/unit/served_profile.h"

#include "collect/signals/syscalls/scaling.h"

#define RUNS 1000
#define SLOTS_A_PERIOD 40 /* one of which is the burst */
#define SLOT_S 0.005

struct load {
	int periods;
	double work_a_slot;	    /* while it is on */
	double on_slots, off_slots; /* their means; always on if the second is 0 */
	double calls_a_work, calls_a_slot;
	double slowdown; /* the share of the work that a burst prevents */
	bool is_part_of_work, work_is_unknown;
};

struct outcome {
	double bias, held, width; /* width: the mean error, as a share of the truth */
};

static unsigned short seed[3];

/* Poisson if it is small, and otherwise within a tenth of the mean. */
static double around(double mean)
{
	double left = mean;
	int count = -1;

	if (mean > 30)
		return round(mean * (0.9 + 0.2 * erand48(seed)));
	do {
		left += log(erand48(seed));
		count++;
	} while (left > 0);
	return count;
}

static struct burst_sample draw_slot(const struct load *load, bool on, bool in_burst)
{
	double work = on ? around(load->work_a_slot * (in_burst ? 1 - load->slowdown : 1)) : 0;
	double calls = around(work * load->calls_a_work) + around(load->calls_a_slot);

	return (struct burst_sample){ .work = load->work_is_unknown   ? 0
					      : load->is_part_of_work ? work + calls
								      : work,
				      .calls = calls };
}

static struct call_estimate run_once(const struct load *load, double *truth)
{
	struct sampled_time whole = { .seconds = load->periods * SLOTS_A_PERIOD * SLOT_S,
				      .is_part_of_work = load->is_part_of_work,
				      .hooks_share = load->slowdown,
				      .busy_share = 1 };
	struct call_sums sums = { 0 };
	bool on = erand48(seed) * (load->on_slots + load->off_slots) <= load->on_slots;

	for (int period = 0; period < load->periods; period++) {
		int chosen = (int)(erand48(seed) * SLOTS_A_PERIOD);

		for (int at = 0; at < SLOTS_A_PERIOD; at++) {
			struct burst_sample slot = draw_slot(load, on, at == chosen);

			whole.work += slot.work;
			*truth += slot.calls;
			if (at == chosen)
				call_sums_add(&sums,
					      (struct burst_sample){ SLOTS_A_PERIOD,
								     SLOTS_A_PERIOD * SLOT_S,
								     SLOTS_A_PERIOD * slot.work,
								     SLOTS_A_PERIOD * slot.calls });
			if (load->off_slots > 0 &&
			    erand48(seed) * (on ? load->on_slots : load->off_slots) < 1)
				on = !on;
		}
	}
	return estimate_calls(&sums, &whole);
}

/* A call that no burst saw has no row, and so no bar that could fail. */
static struct outcome simulate(struct load load)
{
	double truths = 0, calls = 0, errors = 0, held = 0, claims = 0;

	seed[0] = seed[1] = seed[2] = 1;
	for (int run = 0; run < RUNS; run++) {
		double truth = 0;
		struct call_estimate estimate = run_once(&load, &truth);

		truths += truth;
		calls += estimate.calls;
		errors += estimate.error;
		claims += estimate.calls > 0;
		held += estimate.calls > 0 && fabs(estimate.calls - truth) <= estimate.error;
	}
	print_message("bias %.3f, held %.3f, width %.3f\n", calls / truths - 1, held / claims,
		      errors / truths);
	return (struct outcome){ calls / truths - 1, held / claims, errors / truths };
}

static void assert_sound(struct outcome outcome, double most_bias, double most_width)
{
	assert_true(fabs(outcome.bias) <= most_bias);
	assert_true(outcome.held >= 0.95);
	assert_true(outcome.width <= most_width);
}

static void test_a_call_that_follows_work_is_not_low_although_the_hooks_slow_it(void **state)
{
	(void)state;
	assert_sound(
		simulate((struct load){
			.periods = 50, .work_a_slot = 500, .calls_a_work = 1, .slowdown = 0.2 }),
		0.02, 0.15);
}

static void test_without_a_count_of_work_the_cost_of_the_hooks_is_added_back(void **state)
{
	(void)state;
	assert_sound(simulate((struct load){ .periods = 50,
					     .work_a_slot = 500,
					     .calls_a_work = 1,
					     .slowdown = 0.2,
					     .work_is_unknown = true }),
		     0.02, 0.25);
}

static void test_work_makes_the_bars_of_a_bursty_load_narrow(void **state)
{
	struct load load = { .periods = 50,
			     .work_a_slot = 500,
			     .on_slots = 20,
			     .off_slots = 80,
			     .calls_a_work = 2,
			     .slowdown = 0.2 };

	(void)state;
	assert_sound(simulate(load), 0.02, 0.2);
	load.work_is_unknown = true;
	assert_sound(simulate(load), 0.05, 1);
}

static void test_bars_hold_in_a_window_of_a_few_bursts(void **state)
{
	struct load load = { .periods = 5,
			     .work_a_slot = 500,
			     .on_slots = 20,
			     .off_slots = 80,
			     .calls_a_work = 2,
			     .slowdown = 0.2 };

	(void)state;
	assert_true(simulate(load).held >= 0.95);
	load.work_is_unknown = true;
	assert_true(simulate(load).held >= 0.95);
}

static void test_a_timers_call_is_not_scaled_by_a_bursty_load(void **state)
{
	(void)state;
	assert_sound(simulate((struct load){ .periods = 50,
					     .work_a_slot = 500,
					     .on_slots = 20,
					     .off_slots = 80,
					     .calls_a_slot = 5 }),
		     0.02, 0.2);
}

static void test_a_rare_call_has_wide_bars_that_hold(void **state)
{
	(void)state;
	assert_sound(
		simulate((struct load){ .periods = 50, .work_a_slot = 500, .calls_a_slot = 0.04 }),
		0.05, 3);
}

static void test_one_of_several_reads_gets_its_share_of_the_kernels_count(void **state)
{
	(void)state;
	assert_sound(simulate((struct load){ .periods = 50,
					     .work_a_slot = 500,
					     .calls_a_work = 0.5,
					     .slowdown = 0.2,
					     .is_part_of_work = true }),
		     0.005, 0.05);
	assert_sound(simulate((struct load){ .periods = 50,
					     .work_a_slot = 500,
					     .on_slots = 20,
					     .off_slots = 80,
					     .calls_a_slot = 100,
					     .is_part_of_work = true }),
		     0.1, 1);
}

static void test_a_busy_loop_may_poll_twice_as_often_outside_the_bursts(void **state)
{
	struct sampled_time whole = { .seconds = 2, .work = 4000, .busy_share = 1 };
	struct call_sums sums = { 0 };

	(void)state;
	for (int i = 0; i < 10; i++)
		call_sums_add(&sums, (struct burst_sample){ 1, 0.2, 400, 200 });
	assert_true(estimate_calls(&sums, &whole).error < 500);
	whole.is_poll = true;
	assert_true(estimate_calls(&sums, &whole).error >= 2000);
	whole.busy_share = 0.1;
	assert_true(estimate_calls(&sums, &whole).error < 500);
}

static void test_a_flurry_that_every_burst_missed_widens_the_bars(void **state)
{
	struct sampled_time whole = { .seconds = 2, .work = 104000, .is_part_of_work = true };
	struct call_sums sums = { 0 };

	(void)state;
	for (int i = 0; i < 10; i++)
		call_sums_add(&sums, (struct burst_sample){ 40, 0.2, 400, 400 });

	/* The 100,000 can be writes of any kind, so this call's true count is from 4,000 up. */
	struct call_estimate estimate = estimate_calls(&sums, &whole);

	assert_true(estimate.calls - estimate.error <= 4000);
	assert_true(estimate.calls + estimate.error >= 104000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_a_call_that_follows_work_is_not_low_although_the_hooks_slow_it),
		cmocka_unit_test(test_without_a_count_of_work_the_cost_of_the_hooks_is_added_back),
		cmocka_unit_test(test_work_makes_the_bars_of_a_bursty_load_narrow),
		cmocka_unit_test(test_bars_hold_in_a_window_of_a_few_bursts),
		cmocka_unit_test(test_a_timers_call_is_not_scaled_by_a_bursty_load),
		cmocka_unit_test(test_a_rare_call_has_wide_bars_that_hold),
		cmocka_unit_test(test_one_of_several_reads_gets_its_share_of_the_kernels_count),
		cmocka_unit_test(test_a_busy_loop_may_poll_twice_as_often_outside_the_bursts),
		cmocka_unit_test(test_a_flurry_that_every_burst_missed_widens_the_bars),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
