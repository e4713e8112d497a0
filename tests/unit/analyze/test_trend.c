/* Series with a known slope, or none. */
#include "tests/unit/served_profile.h"

#include "analyze/derive/memory.h"
#include "analyze/derive/trend.h"
#include "util/alloc.h"
#include "util/units.h"

#define WINDOW_S 10.0
#define ROUNDS 200
#define MAX_POINTS 256

/* Heights are in the units of the series, and times are shares of the window. */
struct series {
	double rise, rise_until, stair;
	double noise;
	double tooth, period, phase;
	double step, step_at;
	double warm_up, time_constant;
};

static double between(unsigned int *seed, double low, double high)
{
	return low + (high - low) * rand_r(seed) / RAND_MAX;
}

static double value_at(const struct series *series, double at, unsigned int *seed)
{
	double value = series->rise * (series->rise_until ? fmin(at, series->rise_until) : at);

	if (series->stair)
		value = floor(value / series->stair + series->phase) * series->stair;
	if (series->tooth)
		value += series->tooth * fmod(at / series->period + series->phase, 1);
	if (series->warm_up)
		value -= series->warm_up * exp(-at / series->time_constant);
	value += at > series->step_at ? series->step : 0;
	return 1000 + value + series->noise * (between(seed, -1, 1) + between(seed, -1, 1)) / 2;
}

/* The fitted rise over the whole window. */
static double fitted(struct series series, unsigned int *seed)
{
	struct trend_point points[MAX_POINTS];
	size_t count = (size_t)between(seed, 48, MAX_POINTS);

	series.phase = between(seed, 0, 1);
	for (size_t i = 0; i < count; i++) {
		double at = ((double)i + between(seed, 0, 0.1)) / (double)count;

		points[i] = (struct trend_point){ at * WINDOW_S, value_at(&series, at, seed) };
	}

	double slope = trend_per_s(points, count);

	return trend_level_s(points, count, slope) > 0 ? 0 : slope * WINDOW_S;
}

static void test_a_steady_leak_is_measured_under_noise_teeth_and_stairs(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		double period = between(&seed, 0.05, 0.2), stair = between(&seed, 1, 8);

		assert_float_equal(fitted((struct series){ .rise = 100 }, &seed), 100, 0.001);
		assert_float_equal(fitted((struct series){ .rise = 100, .noise = 5 }, &seed), 100,
				   5);
		assert_float_equal(fitted((struct series){ .rise = 100, .stair = stair }, &seed),
				   100, 5);
		assert_float_equal(
			fitted((struct series){ .rise = 100, .tooth = 30, .period = period },
			       &seed),
			100, 6); /* a tooth can have as few as three readings */
	}
}

static void test_noise_and_a_sawtooth_are_no_leak(void **state)
{
	unsigned int seed = 2;

	(void)state;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		double period = between(&seed, 0.05, 0.6);

		assert_true(fitted((struct series){ .noise = 50 }, &seed) == 0);
		assert_true(fitted((struct series){ .tooth = 100,
						    .period = period,
						    .noise = round % 2 },
				   &seed) == 0);
	}
}

static void test_a_step_a_warm_up_and_a_fall_are_no_leak(void **state)
{
	unsigned int seed = 3;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		double at = between(&seed, 0.01, 1), noise = round % 2;
		const struct series shapes[] = {
			{ .step = 100, .step_at = at, .noise = noise },
			{ .rise = 100, .rise_until = 0.75 * at, .noise = noise },
			{ .rise = 100, .rise_until = 0.75 + 0.15 * at },
			{ .warm_up = 100, .time_constant = 0.3 * at, .noise = noise },
			{ .rise = -100, .noise = noise },
			{ .rise = 0 },
		};

		for (size_t i = 0; i < ARRAY_LEN(shapes); i++)
			assert_true(fitted(shapes[i], &seed) == 0);
	}
}

static struct profile growing(double window_s, double mb_per_hour, double room_mb)
{
	struct profile p = batch(1);

	p.window.seconds = window_s;
	for (int i = 0; i <= 20; i++) {
		double at_s = window_s * i / 20;

		p.memory.rss_bytes =
			llround((100 + mb_per_hour * at_s / S_PER_HOUR) * BYTES_PER_MB);
		*vec_push(&p.memory.samples) =
			(struct memory_sample){ at_s, p.memory.rss_bytes, 0 };
	}
	p.memory.limit_bytes = p.memory.rss_bytes + llround(room_mb * BYTES_PER_MB);
	analyze_profile(&p);
	return p;
}

static double hours_of(struct profile p)
{
	double hours = p.memory.hours_to_limit;

	profile_free(&p);
	return hours;
}

static void test_the_forecast_is_the_room_over_the_trend(void **state)
{
	struct profile p = growing(10, 120687.42, 500);

	(void)state;
	assert_float_equal(p.memory.trend_mb_per_hour, 120687.42, 0.1);
	assert_float_equal(hours_of(p) * S_PER_HOUR, 14.91, 0.005);
	assert_true(hours_of(growing(10, 0, 500)) == -1);
	assert_true(hours_of(growing(10, 1, 500)) == -1); /* under one page in the window */
	assert_true(hours_of(growing(10, 0, -1)) == 0);
	assert_true(hours_of(growing(1, 1000, -1)) == 0);
	assert_true(isnan(forecast_hours(100, NAN, 5)));
}

static void test_a_short_window_has_a_reason_and_no_trend(void **state)
{
	struct profile p = growing(1, 1000, 500);
	int reasons = 0;

	(void)state;
	assert_true(isnan(p.memory.trend_mb_per_hour));
	vec_for_each(entry, &p.unavailable)
		reasons += strstr(entry->name, "memory.") && strstr(entry->text, "2 s");
	assert_int_equal(reasons, 2);
	assert_true(isnan(hours_of(p)));
}

/* Ten seconds of 1,000 requests each, but for the load's last `idle_s`. It rises for 8.6 s. */
static struct profile levelling(double idle_s, double file_share)
{
	struct profile p = batch(1);

	add_requests(&p, llround(1000 * (10 - idle_s)), 0.1, WAIT_OTHER, 0);
	for (int i = 0; i < 10; i++)
		*vec_push(&p.intervals) = (struct interval){
			.start_s = i,
			.seconds = 1,
			.requests = { true, llround(1000 * fmin(fmax(10 - idle_s - i, 0), 1)) },
		};
	for (int i = 0; i <= 50; i++) {
		double risen = fmin(i / 5.0, 8.6) * BYTES_PER_MB;

		p.memory.rss_bytes = llround(100 * BYTES_PER_MB + risen);
		*vec_push(&p.memory.samples) =
			(struct memory_sample){ i / 5.0, p.memory.rss_bytes,
						llround(file_share * risen) };
	}
	p.memory.limit_bytes = 2 * p.memory.rss_bytes;
	return p;
}

static bool alarms(struct profile *p)
{
	analyze_profile(p);

	bool found = vec_find(finding, &p->findings, text_is(finding->id, "leak"));

	assert_true(found ? p->memory.hours_to_limit > 0 : p->memory.hours_to_limit == -1);
	return found;
}

static void test_a_level_is_a_full_cache_only_while_the_load_goes_on(void **state)
{
	AUTO_PROFILE struct profile cache = levelling(0, 0), leak = levelling(1.4, 0);

	(void)state;
	assert_false(alarms(&cache));
	assert_float_equal(cache.memory.level_s, 1.4, 0.01);
	assert_true(alarms(&leak));
	assert_float_equal(leak.memory.trend_mb_per_hour, S_PER_HOUR, 0.1 * S_PER_HOUR);
}

static void test_a_finished_job_and_the_pages_of_files_reach_no_limit(void **state)
{
	AUTO_PROFILE struct profile job = levelling(1.4, 0), files = levelling(1.4, 1);

	(void)state;
	job.window.ended_by = ENDED_BY_EXIT;
	assert_false(alarms(&job));
	assert_false(alarms(&files));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_steady_leak_is_measured_under_noise_teeth_and_stairs),
		cmocka_unit_test(test_noise_and_a_sawtooth_are_no_leak),
		cmocka_unit_test(test_a_step_a_warm_up_and_a_fall_are_no_leak),
		cmocka_unit_test(test_the_forecast_is_the_room_over_the_trend),
		cmocka_unit_test(test_a_short_window_has_a_reason_and_no_trend),
		cmocka_unit_test(test_a_level_is_a_full_cache_only_while_the_load_goes_on),
		cmocka_unit_test(test_a_finished_job_and_the_pages_of_files_reach_no_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
