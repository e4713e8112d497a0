/* A log of stacks in time, filled for far longer than it has room for. */
#include "tests/unit/served_profile.h"

#include "collect/stacks/timed_log.h"
#include "util/random.h"
#include "util/units.h"

#define SAMPLE_NS ((int64_t)(10 * NS_PER_MS))
#define HOUR_S 3600
#define STALL_S 100.33
#define STALL_LENGTH_S 0.2
#define KNOWN_AFTER_S 0.7
#define RARE_STACKS 50000

enum {
	IN_STALL,
	EARLY, /* half of the samples of the first half hour */
	LATE,
	FIRST_RARE
};

static int64_t ns_of(double seconds)
{
	return llround(seconds * NS_PER_S);
}

static bool name_row(void *context, const struct timed_row *row, struct timed_stack *named)
{
	(void)context;
	*named =
		(struct timed_stack){ .stack = row->node, .wait = NO_WAIT, .seconds = row->amount };
	return true;
}

static uint32_t stack_at(int64_t ns)
{
	if (ns >= ns_of(STALL_S) && ns < ns_of(STALL_S + STALL_LENGTH_S))
		return IN_STALL;
	if (ns / SAMPLE_NS % 2)
		return FIRST_RARE + (uint32_t)random_below(RARE_STACKS);
	return ns < ns_of(HOUR_S / 2.0) ? EARLY : LATE;
}

static int record_an_hour(void **state)
{
	static struct profile profile = { .window.seconds = HOUR_S };
	stall_time_list stalls = { 0 };
	struct timed_log log = { .stalls = &stalls };

	for (int64_t ns = SAMPLE_NS / 2; ns < ns_of(HOUR_S); ns += SAMPLE_NS) {
		if (!stalls.len && ns > ns_of(STALL_S + KNOWN_AFTER_S))
			stall_times_add(&stalls,
					(struct stall_time){ ns_of(STALL_S),
							     ns_of(STALL_S + STALL_LENGTH_S), 0 });
		timed_log_add(&log, (struct timed_row){ ns, ns, stack_at(ns), 0, 0.01 });
		if (log.rows.len > TIMED_LOG_ROWS)
			abort();
	}
	timed_log_report(&log, name_row, NULL, &profile);
	vec_free(&stalls);
	*state = &profile;
	return 0;
}

static int free_the_hour(void **state)
{
	profile_free(*state);
	return 0;
}

/* Of one stack, or with -1 of all. */
static double seconds_in(const struct profile *profile, int64_t stack, double from_s, double to_s)
{
	return vec_sum(
		each, &profile->timed_stacks,
		stack < 0 || each->stack == stack
			? each->seconds *
				  fmax(fmin(each->to_s, to_s) - fmax(each->from_s, from_s), 0) /
				  (each->to_s - each->from_s)
			: 0);
}

static void test_it_stays_bounded_and_keeps_all_the_time(void **state)
{
	const struct profile *profile = *state;

	assert_in_range(profile->timed_stacks.len, TIMED_LOG_ROWS / 4, TIMED_LOG_ROWS);
	assert_int_equal(lround(100 * seconds_in(profile, -1, 0, HOUR_S)), 100 * HOUR_S);
	assert_int_equal(lround(seconds_in(profile, -1, 600, 900)), 300);
	for (size_t i = 1; i < profile->timed_stacks.len; i++)
		assert_true(profile->timed_stacks.items[i - 1].from_s <=
			    profile->timed_stacks.items[i].from_s);
}

static void test_a_stack_stays_in_its_time(void **state)
{
	assert_int_equal(lround(seconds_in(*state, EARLY, 0, 1000)), 500);
	assert_int_equal(lround(seconds_in(*state, LATE, 2000, 3000)), 500);
	assert_true(seconds_in(*state, EARLY, 1830, HOUR_S) == 0);
	assert_true(seconds_in(*state, LATE, 0, 1770) == 0);
}

static void test_an_early_stall_keeps_its_own_stacks(void **state)
{
	double end_s = STALL_S + STALL_LENGTH_S;

	assert_int_equal(lround(MS_PER_S * seconds_in(*state, IN_STALL, STALL_S, end_s)), 200);
	assert_int_equal(lround(MS_PER_S * seconds_in(*state, -1, STALL_S, end_s)), 200);
}

static void test_the_longest_stalls_are_kept_and_each_once(void **state)
{
	stall_time_list stalls = { 0 };

	(void)state;
	for (int i = 1; i <= 1000; i++)
		for (int thread = 0; thread < 3; thread++)
			stall_times_add(&stalls, (struct stall_time){ ns_of(10 * i) + thread,
								      ns_of(10 * i + i / 1e3), 0 });
	assert_int_equal(stalls.len, 256);
	vec_for_each(stall, &stalls)
		assert_true(stall->to_ns - stall->from_ns >= ns_of(0.745));
	vec_free(&stalls);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_it_stays_bounded_and_keeps_all_the_time),
		cmocka_unit_test(test_a_stack_stays_in_its_time),
		cmocka_unit_test(test_an_early_stall_keeps_its_own_stacks),
		cmocka_unit_test(test_the_longest_stalls_are_kept_and_each_once),
	};

	return cmocka_run_group_tests(tests, record_an_hour, free_the_hour);
}
