#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "binary/source/line_markers.h"
#include "util/alloc.h"

#include <cmocka.h>

#define ROUNDS 2000
#define LINES 40
#define ANY(choices) (choices)[random() % ARRAY_LEN(choices)]

static int64_t original_of(const char *bytes, size_t size, const char *prefix, int64_t line)
{
	struct source_text text = source_text_parse(bytes, size);
	line_marker_list markers = line_markers_of(&text, prefix);
	int64_t original = line_markers_original(&markers, line);

	vec_free(&markers);
	source_text_free(&text);
	return original;
}

/* Returns the original line that holds from this line on. */
static int64_t write_line(FILE *out, int64_t before)
{
	static const char *const others[] = {
		"",
		"x = y;",
		"// XCLR:5",
		"// CLRX:5",
		"case CLR:5;",
		"// CLR:",
		"// CLR:-5",
		"// CLR:5th",
		"// clr:5",
		"// see CLR:5",
		"// CLR 5",
		"\xff\x80 //",
		"/ CLR:5",
		"// CLR:2147483648",
		"// CLR:99999999999999999999999",
	};
	static const char *const starts[] = { "// CLR:",  "\tf(); //CLR:", "/* CLR: ",
					      "# CLR : ", "--\tCLR:",	   "CLR; // CLR:" };
	static const char *const ends[] = { "", " */", ":7", " // CLR:1", "\t" };
	int64_t original = random() % 8 ? random() : 0;

	if (random() % 3) {
		fputs(ANY(others), out);
		return before;
	}
	fprintf(out, "%s%ld%s", ANY(starts), original, ANY(ends));
	return original;
}

static void test_each_line_takes_the_nearest_marker_however_the_file_is_saved(void **state)
{
	static const char *const endings[] = { "\n", "\r\n", "\r" };
	static const char *const marks[] = { "", "\xef\xbb\xbf" };
	static const char *const prefixes[] = { "CLR", "CLR:" };

	(void)state;
	srandom(1);
	for (int round = 0; round < ROUNDS; round++) {
		const char *ending = ANY(endings);
		int64_t expected[LINES + 1] = { 0 };
		AUTO_FREE char *bytes = NULL;
		size_t size;
		FILE *out = must(open_memstream(&bytes, &size));

		fputs(ANY(marks), out);
		for (int line = 1; line <= LINES; line++) {
			expected[line] = write_line(out, expected[line - 1]);
			if (line < LINES || random() % 2)
				fputs(ending, out);
		}
		fclose(out);
		for (int line = 0; line <= LINES; line++)
			assert_int_equal(original_of(bytes, size, ANY(prefixes), line),
					 expected[line]);
	}
}

static void test_utf16_is_read_in_both_byte_orders(void **state)
{
	static const char little[] = "\xff\xfex\0\r\0\n\0#\0L\0:\0007\0";
	static const char big[] = "\xfe\xff\0x\0\n\0#\0L\0:\0007";

	(void)state;
	assert_int_equal(original_of(little, sizeof(little) - 1, "L", 1), 0);
	assert_int_equal(original_of(little, sizeof(little) - 1, "L", 2), 7);
	assert_int_equal(original_of(big, sizeof(big) - 1, "L", 2), 7);
}

static void test_utf16_joins_surrogates_and_ends_at_a_lone_one(void **state)
{
	static const char bytes[] = "\xff\xfe\xe9\0\x3d\xd8\xc8\xdc\x3d\xd8x\0";
	struct source_text text = source_text_parse(bytes, sizeof(bytes) - 1);

	(void)state;
	assert_string_equal(source_text_line(&text, 1), "\u00e9\U0001f4c8");
	source_text_free(&text);
}

static void test_a_prefix_is_one_word(void **state)
{
	(void)state;
	assert_true(line_marker_prefix_is_valid("@src-line:"));
	assert_false(line_marker_prefix_is_valid(":"));
	assert_false(line_marker_prefix_is_valid("// CLR"));
	assert_false(line_marker_prefix_is_valid("CLR:42"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_line_takes_the_nearest_marker_however_the_file_is_saved),
		cmocka_unit_test(test_utf16_is_read_in_both_byte_orders),
		cmocka_unit_test(test_utf16_joins_surrogates_and_ends_at_a_lone_one),
		cmocka_unit_test(test_a_prefix_is_one_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
