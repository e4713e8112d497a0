#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <cmocka.h>

#include "collect/window/pacer.h"

static void test_the_costliest_signal_is_thinned_first(void **state)
{
	struct governor governor = { .limit = 0.01 };
	const struct costs costs = {
		{ [COST_SYSCALLS] = 0.016, [COST_HEAP] = 0.002, [COST_REQUIRED] = 0.003 }
	};

	(void)state;
	governor_decide(&governor, costs, 1, 1);
	assert_int_equal(governor.halvings[COST_SYSCALLS], 2);
	assert_int_equal(governor.halvings[COST_HEAP], 0);
	assert_true(governor.least == 0);
}

static void test_a_limit_that_cannot_be_kept_is_reported(void **state)
{
	struct governor governor = { .limit = 0.01 };
	struct profile profile = { 0 };

	(void)state;
	governor_decide(&governor, (struct costs){ { [COST_REQUIRED] = 0.08 } }, 1, 1);
	governor_report(&governor, &profile);
	assert_int_equal(profile.self_cost.lowered_rates.len, 0);
	assert_int_equal(profile.notes.len, 1);
	assert_non_null(strstr(profile.notes.items[0], "up to 8.0%"));
	profile_free(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_costliest_signal_is_thinned_first),
		cmocka_unit_test(test_a_limit_that_cannot_be_kept_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
