#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "profile/profile.h"

static void add_requests(struct response_histogram *histogram, double ms, int64_t count)
{
	struct response_bucket bucket = {
		.from_ms = floor(ms),
		.to_ms = floor(ms) + 1,
		.count = count,
		.total_ms = ms * (double)count,
		.max_ms = ms,
	};

	bucket.served_ms[PHASE_RUNNING] = bucket.total_ms;
	histogram_add(histogram, &bucket);
}

static void test_buckets_merge_in_order_and_give_percentiles(void **state)
{
	struct response_histogram histogram = { 0 };
	struct distribution result;

	(void)state;
	assert_true(isnan(histogram_distribution(&histogram).p50));
	add_requests(&histogram, 100, 1);
	add_requests(&histogram, 1.25, 25);
	add_requests(&histogram, 20, 4);
	add_requests(&histogram, 7, 0);
	add_requests(&histogram, 4, 45);
	add_requests(&histogram, 1.75, 25);
	result = histogram_distribution(&histogram);
	assert_int_equal(histogram.buckets.len, 4);
	assert_int_equal(histogram_count(&histogram), 100);
	assert_float_equal(histogram.buckets.items[0].served_ms[PHASE_RUNNING], 75, 1e-6);
	assert_float_equal(result.mean, 4.35, 1e-6);
	assert_float_equal(result.p50, 1.5, 1e-6);
	assert_float_equal(result.p95, 4, 1e-6);
	assert_float_equal(result.p99, 20, 1e-6);
	assert_float_equal(result.max, 100, 1e-6);
	vec_free(&histogram.buckets);
}

static void test_texts_are_shared_and_made_valid(void **state)
{
	struct profile profile = { 0 };

	(void)state;
	assert_ptr_equal(profile_text(&profile, "a1"), profile_textf(&profile, "a%d", 1));
	assert_string_equal(profile_text(&profile, NULL), "");
	assert_string_equal(profile_text(&profile, "é😀\xe2\x82"), "é😀\ufffd\ufffd");
	assert_string_equal(profile_text(&profile, "\xc0\xaf"), "\ufffd\ufffd");
	assert_string_equal(profile_text(&profile, "\xed\xa0\x80"), "\ufffd\ufffd\ufffd");
	profile_free(&profile);
}

static void test_reasons_are_replaced_and_losses_add_up(void **state)
{
	struct profile profile = { 0 };

	(void)state;
	profile_unavailable(&profile, "cpu.cores", "first");
	profile_unavailable(&profile, "cpu.cores", "second");
	profile_lost(&profile, "samples", 2);
	profile_lost(&profile, "threads", 0);
	profile_lost(&profile, "samples", 3);
	assert_int_equal(profile.unavailable.len, 1);
	assert_string_equal(profile.unavailable.items[0].text, "second");
	assert_int_equal(profile.lost.len, 2);
	assert_int_equal(profile.lost.items[0].count, 5);
	profile_free(&profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_buckets_merge_in_order_and_give_percentiles),
		cmocka_unit_test(test_texts_are_shared_and_made_valid),
		cmocka_unit_test(test_reasons_are_replaced_and_losses_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
