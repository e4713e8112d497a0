/* Curves of constructed profiles: one queue, whose server takes 1 ms a request. */
#include "tests/unit/served_profile.h"

#include "analyze/compare/curve.h"
#include "render/reports/reports.h"
#include "util/alloc.h"

static const char *const files[] = { "a", "b", "c" };

struct run {
	struct profile profiles[3];
	struct curve curve;
	struct error err;
};

/* R = S / (1 - load), so the ceiling is 1,000 a second and the knee is at 500 or more. */
static struct profile queue(double load)
{
	struct profile p = server(llround(load * 10000), 1, PHASE_RUNNING, 1 / (1 - load) - 1);

	analyze_profile(&p);
	return p;
}

static int draw(struct run *run, size_t count)
{
	return curve_of_profiles(run->profiles, files, count, &run->curve, &run->err);
}

static void finish(struct run *run)
{
	shape_free(&curve_shape, &run->curve);
	for (int i = 0; i < 3; i++)
		profile_free(&run->profiles[i]);
}

static void test_light_loads_project_the_knee_and_the_ceiling(void **state)
{
	struct run run = { .profiles = { queue(0.4), queue(0.1) } };

	(void)state;
	assert_int_equal(draw(&run, 2), 0);
	assert_int_equal(lround(run.curve.ceiling.projected), 1000);
	assert_int_equal(lround(run.curve.ceiling.from_per_second), 400);
	assert_int_equal(run.curve.ceiling.limited_by, CEILING_THREAD);
	assert_true(isnan(run.curve.ceiling.measured));
	assert_int_equal(lround(run.curve.knee.per_second), 550);
	assert_false(run.curve.knee.measured);
	finish(&run);
}

static void test_a_saturated_point_measures_them(void **state)
{
	struct run run = { .profiles = { queue(0.98), queue(0.1), queue(0.5) } };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	(void)state;
	assert_int_equal(draw(&run, 3), 0);
	assert_string_equal(run.curve.summary, "Response time doubles at about 550 requests a "
					       "second, and the ceiling is measured at 980.");
	write_text_curve(&(struct page){ .out = out }, &run.curve);
	fclose(out);
	assert_contains(text, "Projected: 1000 a second, from c");
	assert_contains(text, "#|\n");
	finish(&run);
}

static void test_a_plateau_is_saturated_though_the_cpu_is_not(void **state)
{
	struct run run = { .profiles = { queue(0.1), queue(0.4),
					 server(4100, 1, WAIT_NETWORK, 50) } };

	(void)state;
	analyze_profile(&run.profiles[2]);
	assert_int_equal(draw(&run, 3), 0);
	assert_int_equal(lround(run.curve.ceiling.measured), 410);
	finish(&run);
}

static void test_intervals_are_points_unless_nearly_empty(void **state)
{
	static const int64_t counts[] = { 600, 2, 200, 400 };
	struct run run = { .profiles = { server(1202, 1, WAIT_DISK, 0) } };

	(void)state;
	for (int i = 0; i < 4; i++)
		*vec_push(&run.profiles->intervals) = (struct interval){
			.start_s = i,
			.seconds = 1,
			.cpu = { .seconds = (double)counts[i] / 1000, .cores = 4 },
			.requests = { .seen = true,
				      .count = counts[i],
				      .response_ms.mean = 1 / (1 - (double)counts[i] / 1000) },
		};
	analyze_profile(run.profiles);
	assert_int_equal(draw(&run, 1), 0);
	assert_int_equal(run.curve.points.len, 3);
	assert_string_equal(run.curve.points.items[0].label, "2 s to 3 s");
	assert_int_equal(lround(run.curve.ceiling.projected), 1000);
	finish(&run);
}

static void test_a_point_has_the_number_in_flight_that_its_report_gives(void **state)
{
	struct run run = { .profiles = { queue(0.1), queue(0.4) } };

	(void)state;
	run.profiles[1].requests.in_flight += 5; /* that were never answered */
	assert_int_equal(draw(&run, 2), 0);
	assert_int_equal(lround(100 * run.curve.points.items[1].in_flight), 567);
	assert_false(run.curve.points.items[1].saturated);
	finish(&run);
}

static void test_the_knee_does_not_deny_a_slow_point_at_a_lighter_load(void **state)
{
	struct run run = { .profiles = { server(1000, 1, WAIT_NETWORK, 9), queue(0.2),
					 queue(0.4) } };

	(void)state;
	analyze_profile(run.profiles);
	assert_int_equal(draw(&run, 3), 0);
	assert_contains(run.curve.knee.text, "only lighter loads were that slow");
	finish(&run);
}

static void test_one_load_or_no_requests_is_an_error(void **state)
{
	struct run run = { .profiles = { queue(0.4), queue(0.42), batch(1) } };

	(void)state;
	assert_int_equal(draw(&run, 2), -1);
	assert_contains(run.err.text, "X runs from 400 to 420");
	shape_free(&curve_shape, &run.curve);
	assert_int_equal(draw(&run, 3), -1);
	assert_contains(run.err.text, "c has no requests");
	finish(&run);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_light_loads_project_the_knee_and_the_ceiling),
		cmocka_unit_test(test_a_saturated_point_measures_them),
		cmocka_unit_test(test_a_plateau_is_saturated_though_the_cpu_is_not),
		cmocka_unit_test(test_intervals_are_points_unless_nearly_empty),
		cmocka_unit_test(test_a_point_has_the_number_in_flight_that_its_report_gives),
		cmocka_unit_test(test_the_knee_does_not_deny_a_slow_point_at_a_lighter_load),
		cmocka_unit_test(test_one_load_or_no_requests_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
