#include "tests/unit/served_profile.h"

static void expect_verdict(struct profile p, enum verdict_kind kind, const char *words)
{
	analyze_profile(&p);
	assert_int_equal(p.verdict.kind, kind);
	assert_contains(p.verdict.text, words);
	profile_free(&p);
}

static void expect_checks(struct profile p, bool cpu_ok, bool in_flight_ok, const char *words)
{
	analyze_profile(&p);
	assert_int_equal(p.checks.len, 2);
	assert_int_equal(p.checks.items[0].ok, cpu_ok);
	assert_int_equal(p.checks.items[1].ok, in_flight_ok);
	assert_contains(p.checks.items[0].text, words);
	profile_free(&p);
}

static void expect_ceiling(struct profile p, enum ceiling_cause limit, double ceiling)
{
	analyze_profile(&p);
	assert_int_equal(p.capacity.limited_by, limit);
	assert_float_equal(p.capacity.ceiling, ceiling, 0.1);
	profile_free(&p);
}

static struct profile syncing(void)
{
	return server(5000, 1, WAIT_DISK, 3);
}

static void test_worked_example_and_work_beside_requests(void **state)
{
	struct profile p = batch(0.20313);

	(void)state;
	p.cpu.cores = 12;
	p.window.seconds = 40 / 100.87;
	p.processes.items->threads.items->time.on_cpu_s = 0.1328;
	add_thread(&p, "collector", 0.07033, false);
	add_requests(&p, 40, 3.32, WAIT_DISK, 0);
	analyze_profile(&p);
	assert_float_equal(p.cpu.utilization, 0.04, 0.005);
	assert_float_equal(p.requests.demand_ms, 5.08, 0.005);
	assert_float_equal(p.capacity.xmax, 2363, 0.5);
	assert_float_equal(p.capacity.headroom, 0.9573, 0.00005);
	assert_float_equal(p.requests.in_flight, 0.33, 0.005);
	assert_contains(p.notes.items[0], "beside the requests: collector");
	profile_free(&p);
}

static void test_split_sums_to_the_mean_when_some_requests_have_none(void **state)
{
	struct profile p = syncing();

	(void)state;
	p.requests.histogram.buckets.items->queued_ms[WAIT_DISK] /= 2;
	p.requests.histogram.buckets.items->served_ms[PHASE_RUNNING] /= 2;
	analyze_profile(&p);
	assert_float_equal(p.requests.split_ms[WAIT_DISK], 3, 1e-6);
	assert_float_equal(p.requests.split_ms[PHASE_RUNNING], 1, 1e-6);
	assert_float_equal(p.requests.queued_ms, 3, 1e-6);
	profile_free(&p);
}

static void test_the_dominant_phase_is_the_verdict(void **state)
{
	(void)state;
	expect_verdict(server(1000, 3, WAIT_DISK, 1), VERDICT_BUSY, "Faster code will help");
	expect_verdict(syncing(), VERDICT_BLOCKED, "disk");
	expect_verdict(server(1000, 1, PHASE_RUNTIME, 20), VERDICT_BLOCKED,
		       "inside the runtime for 20 ms");
	expect_verdict(server(1000, 1, PHASE_RUNNABLE, 5), VERDICT_STARVED, "for a CPU");
	expect_verdict(server(1000, 1, PHASE_THROTTLED, 5), VERDICT_THROTTLED, "quota");
}

static void test_own_threads_and_wakeups_are_not_starvation(void **state)
{
	(void)state;
	expect_verdict(server(39000, 1, PHASE_RUNNABLE, 5), VERDICT_BUSY, "its own threads");
	expect_verdict(server(100000, 0.005, PHASE_RUNNABLE, 0.006), VERDICT_BUSY, "waking");
}

static void test_one_parked_request_does_not_decide(void **state)
{
	struct profile p = server(100000, 0.01, WAIT_DISK, 0);

	(void)state;
	add_requests(&p, 1, 0, PHASE_RUNTIME, 9000);
	expect_verdict(p, VERDICT_BUSY, "slowest 1 of");
}

static void test_verdicts_without_a_load(void **state)
{
	struct profile p = batch(0.01);

	(void)state;
	p.time.blocked_s = p.time.blocked_by_s[WAIT_LOCK] = 8;
	expect_verdict(p, VERDICT_BLOCKED, "lock");
	expect_verdict(batch(9), VERDICT_BUSY, "computed");
	expect_verdict(batch(0.01), VERDICT_IDLE, "No requests");
	expect_verdict(server(2, 1, WAIT_DISK, 0), VERDICT_IDLE, "Only 2");
}

static void test_each_check_fails_if_the_figure_that_is_shown_is_off_by_a_fifth(void **state)
{
	(void)state;
	expect_checks(syncing(), true, true, "agrees");
	for (int sign = -1; sign <= 1; sign += 2) {
		struct profile p = syncing();

		p.cpu.seconds *= 1 + sign * 0.2;
		expect_checks(p, false, true, "disagrees with the scheduler hooks");
		p = syncing();
		p.requests.response_ms.mean *= 1 + sign * 0.2;
		expect_checks(p, true, false, "agrees");
		p = syncing();
		p.requests.count += sign * p.requests.count / 5;
		expect_checks(p, true, false, "agrees");
	}
}

static void test_a_second_measure_can_fail_a_check_unless_steal_explains_it(void **state)
{
	struct profile p = syncing();

	(void)state;
	p.evidence.cpu_samples /= 2;
	expect_checks(p, false, true, "not with the sampler");
	p = syncing();
	p.evidence.hooks_cpu_s = 5.3;
	p.evidence.steal_s = 0.3;
	expect_checks(p, true, true, "steal");
}

static void test_a_check_that_could_not_see_a_fifth_says_so(void **state)
{
	struct profile p = syncing();

	(void)state;
	p.evidence.in_flight_samples = 20;
	analyze_profile(&p);
	assert_true(p.checks.items[1].ok && p.checks.items[1].tolerance > 0.2);
	assert_contains(p.checks.items[1].text, "only an error of over");
	profile_free(&p);
}

static void test_only_caveats_that_matter_are_raised(void **state)
{
	struct profile p = syncing();

	(void)state;
	p.traffic = (struct traffic){ .pipelined = 1, .multiplexed = 50, .unasked_writes = 51 };
	analyze_profile(&p);
	assert_int_equal(p.requests.caveats.len, 1);
	assert_string_equal(p.requests.caveats.items->id, "unasked_writes");
	profile_free(&p);
}

static void test_no_requests_leaves_nulls_and_notes(void **state)
{
	struct profile p = batch(5);

	(void)state;
	p.traffic.unanswered_reads = 900;
	analyze_profile(&p);
	assert_true(isnan(p.capacity.xmax));
	assert_contains(p.notes.items[0], "--request");
	assert_contains(p.notes.items[1], "900 reads");
	profile_free(&p);
}

static void test_the_ceiling_is_the_lowest_limit(void **state)
{
	struct profile p = syncing();

	(void)state;
	expect_ceiling(syncing(), CEILING_THREAD, 1000);
	p.cpu.cores = p.quota_cores = 0.75;
	expect_ceiling(p, CEILING_QUOTA, 750);
	p = syncing();
	p.processes.items->threads.len = 0;
	add_thread(&p, "server", 0, false);
	add_thread(&p, "worker-1", 5, true);
	for (int i = 0; i < 7; i++)
		add_thread(&p, "worker-20", 0, false);
	expect_ceiling(p, CEILING_CORES, 4000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_worked_example_and_work_beside_requests),
		cmocka_unit_test(test_split_sums_to_the_mean_when_some_requests_have_none),
		cmocka_unit_test(test_the_dominant_phase_is_the_verdict),
		cmocka_unit_test(test_own_threads_and_wakeups_are_not_starvation),
		cmocka_unit_test(test_one_parked_request_does_not_decide),
		cmocka_unit_test(test_verdicts_without_a_load),
		cmocka_unit_test(
			test_each_check_fails_if_the_figure_that_is_shown_is_off_by_a_fifth),
		cmocka_unit_test(test_a_second_measure_can_fail_a_check_unless_steal_explains_it),
		cmocka_unit_test(test_a_check_that_could_not_see_a_fifth_says_so),
		cmocka_unit_test(test_only_caveats_that_matter_are_raised),
		cmocka_unit_test(test_no_requests_leaves_nulls_and_notes),
		cmocka_unit_test(test_the_ceiling_is_the_lowest_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
