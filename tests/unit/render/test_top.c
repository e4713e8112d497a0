/* The table of perfbpf top, from keys to pieces of text, without a terminal. */
#include "tests/unit/served_profile.h"

#include "cli/profile/ticker.h"
#include "render/top/layout.h"
#include "util/alloc.h"
#include "util/escape.h"

/* Process N has the Nth name, and uses more CPU than those before it, or less. */
static void show(struct top_view *view, bool rising)
{
	static const char *const names[] = { "web", "db", "\033[2J\n%s",
					     "日本語のとても長い名前です" };
	struct profile interval = { .target.kind = TARGET_SYSTEM, .window.seconds = 1 };

	for (int i = 0; i < (int)ARRAY_LEN(names); i++) {
		double share = (rising ? i + 1 : 4 - i) / 4.0;

		*vec_push(&interval.processes) = (struct process){
			.pid = i + 1,
			.name = names[i],
			.cpu.utilization = share,
			.requests = { .seen = i == 1, .per_second = 5 },
			.time = { .on_cpu_s = share, .blocked_s = 1 - share },
			.verdict.kind = VERDICT_BUSY,
		};
	}
	*vec_push(&interval.groups) = (struct group){ .name = names[2] };
	top_show_interval(view, &interval);
}

static int64_t pid_after(struct top_view *view, const char *keys)
{
	for (; *keys; keys++)
		top_press(view, *keys);
	return top_selected(view) ? top_selected(view)->pid : -1;
}

static void test_keys_sort_and_filter(void **state)
{
	struct top_view view = { .columns = 80, .lines = 24 };

	(void)state;
	show(&view, true);
	assert_int_equal(pid_after(&view, ""), 4);
	assert_int_equal(pid_after(&view, "x"), 2);
	assert_int_equal(pid_after(&view, "w"), 1);
	assert_int_equal(pid_after(&view, "/DBq"), -1);
	assert_int_equal(pid_after(&view, "\x7f\n"), 2);
	assert_int_equal(pid_after(&view, "\033jjjjjj"), 4);
	top_view_free(&view);
}

static void test_a_selection_that_was_moved_stays_with_its_process(void **state)
{
	struct top_view view = { .columns = 80, .lines = 24 };

	(void)state;
	show(&view, true);
	show(&view, false);
	assert_int_equal(pid_after(&view, ""), 1);
	assert_int_equal(pid_after(&view, "j"), 2);
	show(&view, true);
	assert_int_equal(pid_after(&view, ""), 2);
	top_view_free(&view);
}

static void assert_fits(const struct top_view *view)
{
	struct top_layout layout = top_layout_of(view);
	int line = 0, end = 0;

	vec_for_each(span, &layout.spans) {
		assert_true(span->line > line || (span->line == line && span->column >= end));
		line = span->line;
		end = span->column + (int)escaped_width(span->text);
		assert_true(line < view->lines && end <= view->columns);
		assert_null(strpbrk(span->text, "\033\n\t"));
	}
	top_layout_free(&layout);
}

static void test_text_never_overlaps_or_leaves_the_screen(void **state)
{
	static const char keys[] = "uxdrwn/g\t\n\033\x7fjk<> ?q\xe6";
	struct top_view view = { 0 };
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < 5000; round++) {
		if (round % 50 == 49)
			show(&view, round % 100 < 50);
		top_resize(&view, rand_r(&seed) % 140, rand_r(&seed) % 9);
		top_press(&view, (unsigned char)keys[rand_r(&seed) % sizeof(keys)]);
		assert_fits(&view);
	}
	top_view_free(&view);
}

static void test_a_late_tick_does_not_delay_the_next(void **state)
{
	(void)state;
	assert_true(next_tick_s(1.2, 0.5) == 1.5);
	assert_true(next_tick_s(1000.5, 0.5) == 1001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_keys_sort_and_filter),
		cmocka_unit_test(test_a_selection_that_was_moved_stays_with_its_process),
		cmocka_unit_test(test_text_never_overlaps_or_leaves_the_screen),
		cmocka_unit_test(test_a_late_tick_does_not_delay_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
