/* Which frame of a stack a report names. */
#include "tests/unit/rendered.h"

#include "profile/hot_spots.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define APP "/usr/bin/app"
#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"
#define LIBZ "/usr/lib/x86_64-linux-gnu/libz.so.1"
#define LIBEVENT "/lib/libevent.so.2"

/* Pairs of a function and its module, innermost first. */
#define SAMPLE(profile, count, ...)                                                                \
	add_sample(profile, count, (const char *[]){ __VA_ARGS__, NULL })

static const char *add_sample(struct profile *p, int64_t count, const char **words)
{
	struct stack *stack = vec_push(&p->stacks);

	for (; *words; words += 2) {
		*vec_push(&stack->frames) = (int64_t)p->frames.len;
		*vec_push(&p->frames) = (struct frame){ .function = words[0], .module = words[1] };
	}
	*vec_push(&p->cpu_profile.samples) =
		(struct cpu_sample){ 100, 100, (int64_t)p->stacks.len - 1, count,
				     .request.endpoint = NO_ENDPOINT };
	return stack_own_frame(p, stack)->function;
}

#define assert_named(expected, ...) assert_string_equal(SAMPLE(&p, 1, __VA_ARGS__), expected)

static void test_a_named_caller_stands_for_an_offset_or_a_library(void **state)
{
	AUTO_PROFILE struct profile p = { 0 };

	(void)state;
	assert_named("reply", "write", LIBC, "app+0x13c0b0", APP, "reply", APP, "main", APP);
	assert_named("pack", "libz.so.1+0x40", LIBZ, "deflate", LIBZ, "pack", APP);
	assert_named("pack", "deflate@plt", APP, "pack", APP);
	assert_named("call", "mod.so+0x10", "/usr/lib/app/mod.so", "call", APP);
	assert_named("start_thread", "libc.so.6+0x10", LIBC, "start_thread", LIBC);
	assert_named("net.(*conn).Read", "syscall.read", APP, "net.(*conn).Read", APP,
		     "runtime.goexit", APP);
}

static void test_a_librarys_name_is_better_than_the_programs_offset(void **state)
{
	AUTO_PROFILE struct profile p = { 0 };

	(void)state;
	assert_named("deflate", "libz.so.1+0x40", LIBZ, "deflate", LIBZ, "app+0x10", APP);
}

static void test_a_name_that_says_nothing_does_not_replace_an_offset(void **state)
{
	AUTO_PROFILE struct profile p = { 0 };

	(void)state;
	assert_named("app+0x10", "app+0x10", APP, "main", APP, "_start", APP);
	assert_named("app+0x10", "app+0x10", APP, "event_base_loop", LIBEVENT, "run", APP);
	assert_named("[jit]+0x7f00", "[jit]+0x7f00", "[jit]", "JavaCalls::call", "/jvm/libjvm.so");
	assert_named("app+0x1", "app+0x1", APP, "app+0x2", APP, "app+0x3", APP, "app+0x4", APP,
		     "app+0x5", APP, "app+0x6", APP, "app+0x7", APP, "app+0x8", APP, "far", APP);
}

static void test_inner_functions_add_up_under_the_one_that_was_called(void **state)
{
	AUTO_PROFILE struct profile p = batch(5);
	struct hot_spot top[4];

	(void)state;
	SAMPLE(&p, 20, "_int_malloc", LIBC, "malloc", LIBC, "parse", APP);
	SAMPLE(&p, 15, "libc.so.6+0x10", LIBC, "malloc", LIBC, "parse", APP);
	SAMPLE(&p, 5, "malloc", LIBC, "reply", APP);
	SAMPLE(&p, 30, "hash", APP);
	SAMPLE(&p, 10, "libc.so.6+0x20", LIBC, "copy_row", APP);
	SAMPLE(&p, 10, "app+0x30", APP, "copy_row", APP);
	SAMPLE(&p, 10, "__strlen_avx2", LIBC, "parse", APP);
	assert_int_equal(hot_spots(&p, top, 4), 4);
	assert_string_equal(top[3].function, "strlen");
	analyze_profile(&p);
	assert_contains(p.verdict.text, "with 40% of the CPU time, is malloc, called from parse.");

	AUTO_FREE char *text = rendered(&p, "cpu", NULL), *folded = rendered(&p, NULL, "folded");

	assert_contains(text, "Functions  40%   malloc, from parse\n"
			      "           30%   hash\n"
			      "           20%   copy_row + unnamed callees\n");
	assert_contains(folded, "copy_row;app+0x30 ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_named_caller_stands_for_an_offset_or_a_library),
		cmocka_unit_test(test_a_librarys_name_is_better_than_the_programs_offset),
		cmocka_unit_test(test_a_name_that_says_nothing_does_not_replace_an_offset),
		cmocka_unit_test(test_inner_functions_add_up_under_the_one_that_was_called),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
