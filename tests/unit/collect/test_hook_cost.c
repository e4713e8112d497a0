#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>

#include "collect/kernel/hook_cost.h"

#define RUNS 10000
#define DISPATCH_NS 35

/* Of hooks that take 400 ns, with that much of the target's CPU time from one to the next. */
static double cost_at(enum cost cost, double apart_us)
{
	struct cpu_counts counts = { 0 };

	counts.costs[COST_SOCKETS] = counts.costs[cost] = (struct cost_sum){ RUNS, RUNS * 400ULL };
	return hook_cost_ns(&counts, cost, DISPATCH_NS, RUNS * apart_us / 1e6) / RUNS;
}

static void test_a_hook_costs_more_after_the_target_has_computed_for_long(void **state)
{
	(void)state;
	double warm_ns = cost_at(COST_SOCKETS, 2), cold_ns = cost_at(COST_SOCKETS, 50);

	assert_true(warm_ns > 400 + DISPATCH_NS);
	assert_float_equal(cost_at(COST_SOCKETS, 10), warm_ns, 1);
	assert_in_range(cost_at(COST_SOCKETS, 25), warm_ns + 50, cold_ns - 50);
	assert_float_equal(cost_at(COST_SOCKETS, 50000), cold_ns, 1);
}

static void test_work_inside_a_hook_pays_no_second_dispatch(void **state)
{
	(void)state;
	assert_float_equal(cost_at(COST_TRACING, 50), cost_at(COST_TRACING, 2), 1);
	assert_true(cost_at(COST_TRACING, 2) < cost_at(COST_SOCKETS, 2));
}

static void test_a_target_without_runs_or_cpu_time_has_a_cost(void **state)
{
	(void)state;
	const struct cpu_counts none = { 0 };

	assert_true(hook_cost_ns(&none, COST_SOCKETS, DISPATCH_NS, 0) == 0);
	assert_true(cost_at(COST_SOCKETS, NAN) == cost_at(COST_SOCKETS, 2));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_hook_costs_more_after_the_target_has_computed_for_long),
		cmocka_unit_test(test_work_inside_a_hook_pays_no_second_dispatch),
		cmocka_unit_test(test_a_target_without_runs_or_cpu_time_has_a_cost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
