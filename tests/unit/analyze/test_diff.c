/* Diffs of constructed profiles. */
#include "tests/unit/served_profile.h"

#include "analyze/compare/diff.h"
#include "analyze/compare/noise.h"

struct run {
	struct profile before, after;
	struct diff diff;
};

/* Ten intervals, whose CPU time swings by that share either way. */
static struct profile steady(int64_t count, double demand_ms, double swing)
{
	struct profile p = server(count, demand_ms, WAIT_DISK, 0);

	for (int i = 0; i < 10; i++) {
		double factor = 1 + (i % 2 ? swing : -swing);

		*vec_push(&p.intervals) = (struct interval){
			.start_s = i,
			.seconds = 1,
			.cpu = { .seconds = p.cpu.seconds / 10 * factor, .cores = 4 },
			.requests = { .seen = true,
				      .count = count / 10,
				      .response_ms.mean = demand_ms * factor,
				      .response_ms.p99 = demand_ms * factor,
				      .split_ms[PHASE_RUNNING] = demand_ms * factor },
		};
	}
	return p;
}

static struct run twins(void)
{
	return (struct run){ .before = steady(1000, 1, 0.01), .after = steady(1000, 1, 0.01) };
}

static void add_samples(struct profile *p, const char *function, int64_t count)
{
	struct stack *stack = vec_push(&p->stacks);

	*vec_push(&stack->frames) = (int64_t)p->frames.len;
	stack->end = STACK_WHOLE;
	*vec_push(&p->frames) = (struct frame){ .function = profile_text(p, function),
						.file = profile_text(p, "a.c"),
						.line = count,
						.module = profile_text(p, "/bin/server") };
	*vec_push(&p->cpu_profile.samples) = (struct cpu_sample){
		.pid = 100, .tid = 100, .stack = (int64_t)p->stacks.len - 1, .count = count
	};
}

static void add_site(struct profile *p, const char *mode, int64_t count, int64_t error)
{
	p->heap = (struct heap){ .mode = enum_value(heap_mode_names, mode),
				 .count = count,
				 .count_error = error,
				 .observed = count };
	*vec_push(&p->heap.sites) = (struct heap_site){
		.function = "parse", .line = count, .count = count, .count_error = error
	};
}

static void add_calls(struct profile *p, const char *mode, int64_t count)
{
	p->syscalls_mode = enum_value(syscalls_mode_names, mode);
	*vec_push(&p->syscalls) = (struct syscall_total){ .name = "write", .count = count };
}

static void compare(struct run *run)
{
	analyze_profile(&run->before);
	analyze_profile(&run->after);
	run->diff = diff_profiles(&run->before, &run->after);
}

static void finish(struct run *run)
{
	shape_free(&diff_shape, &run->diff);
	profile_free(&run->before);
	profile_free(&run->after);
}

static struct diff_row row_of(const struct run *run, const char *id, const char *name)
{
	vec_for_each(section, &run->diff.sections)
		vec_for_each(row, &section->rows)
			if (!strcmp(section_id_names[section->id], id) && !strcmp(row->name, name))
				return *row;
	return (struct diff_row){ .verdict = -1 };
}

static void expect_verdict(struct run run, const char *id, const char *name, enum change verdict)
{
	compare(&run);
	assert_int_equal(row_of(&run, id, name).verdict, verdict);
	finish(&run);
}

static bool warns(const struct run *run, const char *words)
{
	vec_for_each(warning, &run->diff.warnings)
		if (strstr(*warning, words))
			return true;
	return false;
}

static void test_limits_match_the_tables(void **state)
{
	(void)state;
	assert_float_equal(noise_limit(0.05, 1), 1.960, 0.001);
	assert_float_equal(noise_limit(0.05, 50), 3.291, 0.001);
	assert_float_equal(noise_student(1.960, 9), 2.262, 0.02);
	assert_float_equal(noise_student(3.291, 4), 8.610, 0.5);
}

static void test_a_halved_cost_leads_with_its_function(void **state)
{
	struct run run = { .before = steady(1000, 2, 0.01), .after = steady(1000, 1, 0.01) };

	(void)state;
	add_samples(&run.before, "hash", 1500);
	add_samples(&run.before, "parse", 500);
	add_samples(&run.after, "parse", 520);
	add_samples(&run.after, "hash", 480);
	compare(&run);
	assert_int_equal(run.diff.outcome, DIFF_BETTER);
	assert_string_equal(run.diff.summary,
			    "CPU per request fell 50% and response time fell 50%; "
			    "the largest fall is in hash (1.5 ms to 480 µs).");
	assert_int_equal(row_of(&run, "functions", "parse").verdict, CHANGE_SAME);
	assert_int_equal(run.diff.warnings.len, 0);
	finish(&run);
}

static void test_the_intervals_spread_decides_what_is_real(void **state)
{
	const char *demand = "D CPU per request";

	(void)state;
	expect_verdict(
		(struct run){ .before = steady(1000, 1, 0.01), .after = steady(1000, 1.2, 0.01) },
		"headline", demand, CHANGE_UP);
	expect_verdict(
		(struct run){ .before = steady(1000, 1, 0.3), .after = steady(1000, 1.2, 0.3) },
		"headline", demand, CHANGE_SAME);
}

/* Each of 200 pairs of runs draws 2,000 samples from the same 100 functions. */
static void test_chance_alone_is_not_called_real(void **state)
{
	unsigned int seed = 1;
	int alarms = 0;

	(void)state;
	for (int trial = 0; trial < 200; trial++) {
		struct run run = twins();

		for (struct profile *p = &run.before; p; p = p == &run.before ? &run.after : NULL) {
			int64_t counts[100] = { 0 };

			for (int i = 0; i < 2000; i++)
				counts[(int)(100 * pow(rand_r(&seed) / (RAND_MAX + 1.0), 3))]++;
			for (int i = 0; i < 100; i++)
				add_samples(p, profile_textf(p, "f%d", i), counts[i]);
		}
		compare(&run);
		alarms += run.diff.outcome != DIFF_SAME;
		finish(&run);
	}
	assert_in_range(alarms, 0, 2);
}

static void test_names_survive_a_rebuild(void **state)
{
	static const char *const names[][3] = {
		{ "hash.isra.0", "hash.constprop.3.cold", "hash" },
		{ "kv::get::h0123456789abcdef", "kv::get::hfedcba9876543210", "kv::get" },
		{ "server+0x1234", "server+0x99", "[unnamed in server]" },
	};

	(void)state;
	for (int i = 0; i < 3; i++) {
		struct run run = twins();

		add_samples(&run.before, names[i][0], 900);
		add_samples(&run.after, names[i][1], 1000);
		expect_verdict(run, "functions", names[i][2], CHANGE_SAME);
	}
}

static void test_sampled_counts_need_a_larger_change_than_exact_ones(void **state)
{
	static const struct {
		const char *mode;
		int64_t after, error;
		enum change verdict;
	} cases[] = {
		{ "exact", 103000, 0, CHANGE_UP },
		{ "sampled", 120000, 15000, CHANGE_SAME },
		{ "sampled", 400000, 15000, CHANGE_UP },
	};

	(void)state;
	for (int i = 0; i < 3; i++) {
		struct run run = twins();

		add_site(&run.before, cases[i].mode, 100000, cases[i].error);
		add_site(&run.after, cases[i].mode, cases[i].after, cases[i].error);
		add_calls(&run.before, cases[i].mode, 100000);
		add_calls(&run.after, cases[i].mode, cases[i].after);
		compare(&run);
		assert_int_equal(row_of(&run, "allocations", "parse").verdict, cases[i].verdict);
		assert_int_equal(row_of(&run, "syscalls", "write").verdict, cases[i].verdict);
		assert_float_equal(row_of(&run, "syscalls", "write").before, 100, 1e-6);
		finish(&run);
	}
}

static void test_calls_that_follow_timing_may_vary(void **state)
{
	struct run run = twins();

	(void)state;
	add_calls(&run.before, "exact", 1000);
	add_calls(&run.after, "exact", 900);
	run.before.syscalls.items->name = run.after.syscalls.items->name = "epoll_wait";
	expect_verdict(run, "syscalls", "epoll_wait", CHANGE_SAME);
}

static void test_what_a_side_did_not_measure_is_not_zero(void **state)
{
	struct run run = twins();

	(void)state;
	add_site(&run.before, "exact", 5000, 0);
	add_calls(&run.before, "exact", 5000);
	add_samples(&run.before, "hash", 100);
	run.after.heap.mode = HEAP_MODE_OFF;
	run.after.syscalls_mode = SYSCALLS_OFF;
	run.before.counters.instructions = 5000;
	run.after.counters.instructions = UNKNOWN_COUNT;
	compare(&run);
	assert_true(isnan(row_of(&run, "allocations", "parse").after));
	assert_true(isnan(row_of(&run, "syscalls", "write").after));
	assert_true(isnan(row_of(&run, "functions", "hash").after));
	assert_int_equal(row_of(&run, "counters", "instructions").verdict, CHANGE_UNMEASURED);
	assert_int_equal(run.diff.outcome, DIFF_SAME);
	assert_true(warns(&run, "--heap mode differs") && warns(&run, "--syscalls mode differs"));
	finish(&run);
}

static void test_unlike_runs_get_warnings(void **state)
{
	struct run run = { .before = steady(1000, 1, 0), .after = steady(3000, 1, 0) };

	(void)state;
	run.after.target.name = "other";
	run.after.cpu.cores = 8;
	compare(&run);
	assert_true(warns(&run, "target differs") && warns(&run, "cores differ"));
	assert_true(warns(&run, "100 a second before, 300 after"));
	assert_int_equal(row_of(&run, "headline", "D CPU per request").verdict, CHANGE_SAME);
	finish(&run);
}

static void test_without_requests_a_window_is_compared_per_second(void **state)
{
	struct run run = { .before = batch(5), .after = batch(10) };

	(void)state;
	run.after.window.seconds = 20;
	compare(&run);
	assert_int_equal(run.diff.basis, PER_SECOND);
	assert_float_equal(row_of(&run, "headline", "CPU time per second").after, 500, 1e-6);
	assert_int_equal(run.diff.outcome, DIFF_SAME);
	finish(&run);
}

static void test_a_small_part_of_a_shorter_run_is_not_named_as_its_cause(void **state)
{
	(void)state;
	for (int seconds = 6; seconds <= 60; seconds *= 10) {
		struct run run = { .before = batch(2), .after = batch(1) };

		run.before.target.kind = run.after.target.kind = TARGET_COMMAND;
		run.before.window.seconds = seconds;
		run.after.window.seconds = 2;
		add_samples(&run.before, "hash", 2000);
		add_samples(&run.after, "hash", 1000);
		compare(&run);
		assert_int_equal(run.diff.outcome, DIFF_BETTER);
		assert_int_equal(!!strstr(run.diff.summary, "in hash"), seconds == 6);
		finish(&run);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_limits_match_the_tables),
		cmocka_unit_test(test_a_halved_cost_leads_with_its_function),
		cmocka_unit_test(test_the_intervals_spread_decides_what_is_real),
		cmocka_unit_test(test_chance_alone_is_not_called_real),
		cmocka_unit_test(test_names_survive_a_rebuild),
		cmocka_unit_test(test_sampled_counts_need_a_larger_change_than_exact_ones),
		cmocka_unit_test(test_calls_that_follow_timing_may_vary),
		cmocka_unit_test(test_what_a_side_did_not_measure_is_not_zero),
		cmocka_unit_test(test_unlike_runs_get_warnings),
		cmocka_unit_test(test_without_requests_a_window_is_compared_per_second),
		cmocka_unit_test(test_a_small_part_of_a_shorter_run_is_not_named_as_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
