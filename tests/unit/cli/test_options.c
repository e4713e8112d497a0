#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#undef fail /* util/error.h has its own */

#include "cli/options.h"
#include "util/alloc.h"
#include "util/parse.h"

#define ALL_GROUPS (~0U)

static void test_durations_have_units_and_nothing_else(void **state)
{
	static const struct {
		const char *text;
		double seconds;
	} good[] = { { "10", 10 },  { "2.5", 2.5 },  { "500ms", 0.5 }, { "3s", 3 },
		     { "5m", 300 }, { ".5h", 1800 }, { "0", 0 } };
	static const char *const bad[] = { "",	   ".",	  "-1",	 "+1", " 1",	"1 s", "1e3",
					   "0x10", "nan", "inf", "ms", "1.2.3", "1d",  "8761h" };
	double seconds;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(good); i++) {
		assert_true(parse_duration(good[i].text, &seconds));
		assert_float_equal(seconds, good[i].seconds, 1e-9);
	}
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(parse_duration(bad[i], &seconds));
}

static void test_pids_add_up_and_a_command_keeps_its_own_options(void **state)
{
	char *argv[] = { "perfbpf", "-p", "7,8", "-vp9,7", "--json", "--", "ls", "-d", NULL };
	struct options options;
	struct error err;

	(void)state;
	assert_int_equal(options_parse(ARRAY_LEN(argv) - 1, argv, ALL_GROUPS, &options, &err), 0);
	assert_int_equal(options.collect.target.pids.len, 3);
	assert_int_equal(options.collect.target.pids.items[2], 9);
	assert_int_equal(options.collect.cpu.sample_hz, 99);
	assert_true(options.collect.verbose);
	assert_string_equal(options.render.format, "json");
	assert_ptr_equal(options.rest, &argv[6]);
	assert_true(isnan(options.duration_s));
	options_free(&options);
}

static void test_pids_may_be_apart_by_spaces_or_lines(void **state)
{
	static char *const lists[] = { "7\n8\n9", "7 8 9", " 7, 8,\t9\n", "7\r\n8\r\n9\r" };
	struct options options;
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		char *argv[] = { "perfbpf", "-p", lists[i], NULL };

		assert_int_equal(options_parse(3, argv, ALL_GROUPS, &options, &err), 0);
		assert_int_equal(options.collect.target.pids.len, 3);
		assert_memory_equal(options.collect.target.pids.items, ((pid_t[]){ 7, 8, 9 }),
				    3 * sizeof(pid_t));
		options_free(&options);
	}
}

static void test_another_commands_option_spoils_no_abbreviation_and_is_refused(void **state)
{
	char *shortened[] = { "perfbpf", "--req=syscall:read", NULL };
	char *foreign[] = { "perfbpf", "--require", NULL };
	struct options options;
	struct error err;

	(void)state;
	assert_int_equal(options_parse(2, shortened, ~OPTIONS_FEATURES, &options, &err), 0);
	assert_string_equal(options.collect.requests.marker, "syscall:read");
	options_free(&options);
	assert_int_equal(options_parse(2, foreign, ~OPTIONS_FEATURES, &options, &err), -1);
	assert_non_null(strstr(err.text, "does not apply"));
	options_free(&options);
}

static void test_any_words_give_valid_options_or_a_usage_error(void **state)
{
	static char *const words[] = { "-p", "-d",  "-F",	"-o",	      "--",  "-",
				       "",   "-vx", "--json=1", "--s",	      "--v", "0",
				       "1,", "5",   "10001",	"4294967297", "-v",  "off" };
	unsigned int seed = 1, accepted = 0;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		char *argv[6] = { "perfbpf" };
		int argc = 1 + rand_r(&seed) % 5;
		struct error err = { 0 };
		struct options options;

		for (int i = 1; i < argc; i++)
			argv[i] = words[rand_r(&seed) % ARRAY_LEN(words)];
		if (options_parse(argc, argv, ALL_GROUPS, &options, &err) == 0)
			accepted++;
		else
			assert_int_equal(err.kind, ERROR_USAGE);
		assert_in_range(options.collect.cpu.sample_hz, 1, 10000);
		vec_for_each(pid, &options.collect.target.pids)
			assert_in_range(*pid, 1, 10001);
		options_free(&options);
	}
	assert_in_range(accepted, 1000, 4000);
}

/* NAN if the value is refused. */
static double parsed(char *option, char *value)
{
	char *argv[] = { "perfbpf", option, value, NULL };
	struct options options;
	struct error err;

	if (options_parse(3, argv, ALL_GROUPS, &options, &err) < 0)
		return NAN;
	return strcmp(option, "--heap-budget") == 0 ? options.collect.heap.overhead
						    : (double)options.collect.memory_limit_bytes;
}

static void test_sizes_and_percentages_are_read_strictly(void **state)
{
	static char *const bad[] = { "0", "-1",	 "1e3", "0x10",	 "nan",	  "inf",
				     "M", "1 M", "1MM", "1.2.3", "2000T", "100.5" };

	(void)state;
	assert_true(parsed("--memory-limit", "512M") == 536870912);
	assert_true(parsed("--memory-limit", "1.5GB") == 1610612736);
	assert_true(parsed("--memory-limit", "2kib") == 2048);
	assert_true(parsed("--memory-limit", "4096") == 4096);
	assert_true(parsed("--heap-budget", "0.5") == 0.005);
	assert_true(parsed("--heap-budget", "2%") == 0.02);
	for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
		assert_true(isnan(parsed("--memory-limit", bad[i])));
		assert_true(isnan(parsed("--heap-budget", bad[i])));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_durations_have_units_and_nothing_else),
		cmocka_unit_test(test_pids_add_up_and_a_command_keeps_its_own_options),
		cmocka_unit_test(
			test_another_commands_option_spoils_no_abbreviation_and_is_refused),
		cmocka_unit_test(test_pids_may_be_apart_by_spaces_or_lines),
		cmocka_unit_test(test_any_words_give_valid_options_or_a_usage_error),
		cmocka_unit_test(test_sizes_and_percentages_are_read_strictly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
