#include "tests/unit/rendered.h"

#include "render/text/page.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/unicode.h"

/* Frees the profile. Every report is printable and fits one screen. */
static void expect_report(struct profile p, const char *view, const char *words)
{
	int lines = expect_text(&p, view, words);

	assert_in_range(lines, 3, 36);
	profile_free(&p);
}

static void test_summary_leads_with_the_verdict(void **state)
{
	struct profile p = server(5000, 1, WAIT_DISK, 3);

	(void)state;
	p.requests.unit = UNIT_ROUND_TRIPS;
	analyze_profile(&p);
	expect_report(p, "summary", "\n\nBLOCKED, saturated.  Each round trip waits 3 ms");
}

static void test_a_crowd_of_hostile_names_fits_one_screen(void **state)
{
	const char *name = "\033[2J\n\xff a name that is far too long for any column of the report";
	struct profile p = server(5000, 1, WAIT_DISK, 3);

	(void)state;
	p.target.name = name;
	for (int i = 0; i < 1000; i++) {
		add_thread(&p, name, -1e300, false);
		*vec_push(&p.findings) = (struct finding){
			.id = name, .function = name, .file = name, .line = INT64_MAX
		};
		*vec_push(&p.notes) = i % 2 ? name : NULL;
		*vec_push(&p.syscalls) = (struct syscall_total){ .name = name, .count = INT64_MAX };
	}
	expect_report(p, "summary", "\\x1b[2J\\x0a\\xff");
}

static void test_null_is_unavailable_not_zero(void **state)
{
	struct profile p = { 0 };

	(void)state;
	expect_report((struct profile){ .time.throttled_s = NAN }, "summary",
		      "throttled unavailable");
	*vec_push(&p.syscalls) = (struct syscall_total){ .count = UNKNOWN_COUNT };
	expect_report(p, "syscalls", "unavailable");
}

static void test_unknown_format_names_the_choices(void **state)
{
	struct error err;

	(void)state;
	assert_int_equal(render_check(&(struct render_options){ .format = "x" }, &err), -1);
	assert_contains(err.text, "text, json");
}

static void test_escaping_shows_c1_bidi_and_overlong_bytes(void **state)
{
	AUTO_FREE char *shown = escaped_clip("é\xc2\x9b\xd8\x9c\xc0\x80", 80);

	(void)state;
	assert_string_equal(shown, "é\\u009b\\u061c\\xc0\\x80");
}

static void test_widths_and_cuts_follow_characters(void **state)
{
	AUTO_FREE char *tail = page_tail("/日本語/日本語", 8);
	char text[] = "a日本";

	(void)state;
	assert_int_equal(escaped_width("é日✅\xff"), 1 + 2 + 2 + strlen("\\xff"));
	assert_string_equal(tail, "...本語");
	unicode_truncate(text, 6);
	assert_string_equal(text, "a日");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_summary_leads_with_the_verdict),
		cmocka_unit_test(test_a_crowd_of_hostile_names_fits_one_screen),
		cmocka_unit_test(test_null_is_unavailable_not_zero),
		cmocka_unit_test(test_unknown_format_names_the_choices),
		cmocka_unit_test(test_escaping_shows_c1_bidi_and_overlong_bytes),
		cmocka_unit_test(test_widths_and_cuts_follow_characters),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
