#include "tests/unit/rendered.h"

#include <zlib.h>

#include "profile/file/bounds.h"
#include "profile/file/load.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"

enum {
	MAIN,
	PARSE,
	PARSE_AGAIN,
	HASH,
	REPLY,
	WRITE,
	TCP,
	HOSTILE
};

static const struct frame frames[] = {
	[MAIN] = { "main", "src/main.c", 5, "/bin/server", false },
	[PARSE] = { "parse", "src/parse.c", 10, "/bin/server", false },
	[PARSE_AGAIN] = { "parse", "src/parse.c", 20, "/bin/server", false },
	[HASH] = { "hash", "src/hash.h", 3, "/bin/server", true },
	[REPLY] = { "reply", "src/net.c", 77, "/bin/server", false },
	[WRITE] = { "write", "", 0, "/lib/libc.so.6", false },
	[TCP] = { "tcp_sendmsg", "", 0, "[kernel]", false },
	[HOSTILE] = { "a;b\n\033[2J\xff", "\033", 1, "\n", false },
};

/* The frames are innermost first, and end with -1. */
static void add_stack(struct profile *p, int64_t tid, int64_t count, enum stack_end end,
		      const int *indexes)
{
	struct stack *stack = vec_push(&p->stacks);

	stack->end = end;
	for (; *indexes >= 0; indexes++)
		*vec_push(&stack->frames) = *indexes;
	*vec_push(&p->cpu_profile.samples) =
		(struct cpu_sample){ 100, tid, (int64_t)p->stacks.len - 1, count,
				     .request.endpoint = NO_ENDPOINT };
}

/* 5 s of CPU, in 5,000 requests and 100 samples. */
static struct profile sampled(void)
{
	struct profile p = server(5000, 1, WAIT_DISK, 0);

	p.target.kind = TARGET_PID;
	add_thread(&p, "worker", 1, true);
	for (size_t i = 0; i < ARRAY_LEN(frames); i++)
		*vec_push(&p.frames) = frames[i];
	add_stack(&p, 100, 50, STACK_WHOLE, (int[]){ TCP, WRITE, REPLY, MAIN, -1 });
	add_stack(&p, 100, 20, STACK_WHOLE, (int[]){ PARSE, PARSE_AGAIN, MAIN, -1 });
	add_stack(&p, 101, 10, STACK_WHOLE, (int[]){ PARSE_AGAIN, PARSE_AGAIN, MAIN, -1 });
	add_stack(&p, 101, 15, STACK_WHOLE, (int[]){ HASH, PARSE, MAIN, -1 });
	add_stack(&p, 101, 4, STACK_CUT, (int[]){ HOSTILE, -1 });
	add_stack(&p, 101, 1, STACK_LOST, (int[]){ -1 });
	analyze_profile(&p);
	return p;
}

static const struct cpu_function *named(const struct profile *p, const char *name)
{
	vec_for_each(function, &p->cpu_profile.functions)
		if (strcmp(function->function, name) == 0)
			return function;
	abort();
}

static void test_recursion_counts_once_and_lines_split_self(void **state)
{
	struct profile p = sampled();
	const struct cpu_function *parse = named(&p, "parse");

	(void)state;
	assert_int_equal(p.cpu_profile.count, 100);
	assert_float_equal(p.cpu_profile.whole_share, 0.95, 1e-6);
	assert_string_equal(p.cpu_profile.functions.items[0].function, "tcp_sendmsg");
	assert_float_equal(parse->self_share, 0.30, 1e-6);
	assert_float_equal(parse->total_share, 0.45, 1e-6);
	assert_float_equal(parse->self_s, 1.5, 1e-6);
	assert_float_equal(parse->total_ms_per_request, 0.45, 1e-6);
	assert_int_equal(parse->lines.len, 2);
	assert_int_equal(parse->lines.items[0].line, 10);
	assert_float_equal(parse->lines.items[0].share, 0.20, 1e-6);
	assert_int_equal(parse->callers.len, 1);
	assert_string_equal(parse->callers.items[0].function, "main");
	assert_float_equal(parse->callers.items[0].share, 0.45, 1e-6);
	profile_free(&p);
}

static void test_kernel_time_leads_to_the_programs_own_code(void **state)
{
	struct profile p = sampled();
	const struct top_function *worker = p.processes.items->threads.items[1].functions.items;

	(void)state;
	assert_float_equal(named(&p, "write")->kernel_share, 0.5, 1e-6);
	assert_float_equal(named(&p, "reply")->kernel_share, 0, 1e-6);
	assert_contains(p.verdict.text, "is write, called from reply (net.c:77).");
	assert_string_equal(stack_own_frame(&p, &p.stacks.items[0])->function, "reply");
	assert_null(stack_own_frame(&p, &p.stacks.items[5]));
	assert_string_equal(p.processes.items->functions.items->function, "write");
	assert_string_equal(worker->function, "hash");
	assert_float_equal(worker->self_share, 0.5, 1e-6);
	profile_free(&p);
}

static void test_runtimes_and_system_headers_are_not_own_code(void **state)
{
	static const struct frame foreign[] = {
		{ .function = "runtime.futex" },
		{ .function = "internal/poll.(*FD).Write" },
		{ .function = "<std::fs::File as std::io::Write>::write" },
		{ .function = "memcpy", .file = "/usr/include/bits/string_fortified.h" },
		{ .function = "malloc", .module = "/lib/ld-musl-x86_64.so.1" },
		{ .function = "clock_gettime", .module = "[vdso]" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(foreign); i++)
		assert_false(frame_is_own(&foreign[i]));
	assert_true(frame_is_own(&(struct frame){ .function = "network.Run" }));
	assert_true(frame_is_own(&(struct frame){ .module = "/lib/libcrypto.so.3" }));
}

static void test_the_table_is_bounded_but_keeps_large_totals(void **state)
{
	struct profile p = batch(5);

	(void)state;
	*vec_push(&p.frames) = frames[MAIN];
	for (int i = 1; i <= 1000; i++) {
		vec_push(&p.frames)->function = profile_textf(&p, "f%d", i);
		add_stack(&p, 100, i, STACK_WHOLE, (int[]){ i, MAIN, -1 });
	}
	analyze_profile(&p);
	assert_in_range(p.cpu_profile.functions.len, 100, 300);
	assert_string_equal(p.cpu_profile.functions.items[0].function, "f1000");
	assert_float_equal(named(&p, "main")->total_share, 1, 1e-6);
	assert_true(isnan(named(&p, "main")->total_ms_per_request));
	profile_free(&p);
}

static void test_folded_lines_are_merged_marked_and_harmless(void **state)
{
	struct profile p = sampled();
	AUTO_FREE char *text = rendered(&p, NULL, "folded");

	(void)state;
	assert_string_equal(text, "server;[cut];a:b\\x0a\\x1b[2J\\xff 200000\n"
				  "server;[lost] 50000\n"
				  "server;main;parse;hash 750000\n"
				  "server;main;parse;parse 1500000\n"
				  "server;main;reply;write;tcp_sendmsg_[k] 2500000\n");
	profile_free(&p);
}

static void test_folded_weights_sum_to_the_cpu_time(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < 50; round++) {
		int us = rand_r(&seed);
		struct profile p = sampled();
		AUTO_FREE char *text = NULL;
		int64_t sum = 0;

		p.cpu.seconds = us / 1e6;
		for (int i = 0; i < round; i++)
			add_stack(&p, 7, rand_r(&seed) % 9, STACK_CUT,
				  (int[]){ rand_r(&seed) % 8, rand_r(&seed) % 8, -1 });
		text = rendered(&p, NULL, "folded");
		for (char *rest = text; *rest;)
			sum += strtoll(strrchr(strsep(&rest, "\n"), ' '), NULL, 10);
		assert_int_equal(sum, us);
		profile_free(&p);
	}
}

static void test_pprof_is_gzipped_and_never_goes_to_a_terminal(void **state)
{
	struct profile p = sampled();
	size_t size;
	AUTO_FREE char *packed = rendered_bytes(&p, NULL, "pprof", &size);
	unsigned char plain[4096];
	z_stream stream = { .next_in = (unsigned char *)packed,
			    .avail_in = size,
			    .next_out = plain,
			    .avail_out = sizeof(plain) };
	struct error err;

	(void)state;
	assert_int_equal(inflateInit2(&stream, MAX_WBITS + 16), Z_OK);
	assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
	inflateEnd(&stream);
	assert_non_null(memmem(plain, stream.total_out, "\x32\x0btcp_sendmsg", 13));
	assert_int_equal(
		render_check(&(struct render_options){ .format = "pprof", .terminal = true }, &err),
		-1);
	assert_contains(err.text, "Redirect");
	assert_int_equal(
		render_check(&(struct render_options){ .format = "pprof", .view = "syscalls" },
			     &err),
		-1);
	assert_contains(err.text, "has no stacks");
	profile_free(&p);
}

static void test_text_views_name_functions_within_their_columns(void **state)
{
	struct profile p = sampled();
	AUTO_FREE char *summary = rendered(&p, "details", "text");
	AUTO_FREE char *cpu = rendered(&p, "cpu", "text");

	(void)state;
	assert_contains(summary, "50%   write + kernel, from reply (net.c:77)");
	assert_contains(summary, "95% of 100 sampled stacks are whole");
	assert_contains(summary, "--view cpu\n");
	assert_contains(cpu, "20%   parse.c:10");
	assert_contains(cpu, "worker (101)");
	assert_null(strpbrk(cpu, "\033\xff"));
	for (char *rest = cpu, *line; (line = strsep(&rest, "\n"));)
		assert_in_range(escaped_width(line), 0, 100);
	profile_free(&p);
}

static void test_a_profile_without_stacks_says_why(void **state)
{
	struct profile p = { .cpu_profile.count = UNKNOWN_COUNT };
	AUTO_FREE char *cpu = rendered(&p, "cpu", "text");

	(void)state;
	assert_contains(cpu, "saved without stacks");
	p.cpu_profile.count = 0;
	assert_contains(render_why_empty(&p, &(struct render_options){ .format = "folded" }),
			"No stack was sampled");
}

/* Frees the profile. */
static void expect_refusal(struct profile *p, const char *words)
{
	size_t size;
	AUTO_FREE char *json = rendered_bytes(p, NULL, "json", &size);
	struct error err;

	profile_free(p);
	assert_int_equal(profile_parse("x", json, size, p, &err), -1);
	assert_contains(err.text, words);
}

static void test_wild_indexes_and_counts_are_refused(void **state)
{
	static const int64_t wild[] = { -1, INT64_MAX, UNKNOWN_COUNT };
	struct profile p;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(wild); i++) {
		p = sampled();
		p.stacks.items[1].frames.items[0] = wild[i];
		expect_refusal(&p, "\"stacks[1]\" names a frame");
		p = sampled();
		p.cpu_profile.samples.items[2].stack = wild[i];
		expect_refusal(&p, "samples[2]\" names a stack");
		p = sampled();
		p.cpu_profile.samples.items[2].count = wild[i];
		expect_refusal(&p, "should have a count");
		p = sampled();
		p.cpu_profile.samples.items[2].request.endpoint = (int64_t)i;
		expect_refusal(&p, "samples[2]\" names an endpoint");
	}
	p = sampled();
	for (int i = 0; i < 8000; i++) {
		*vec_push(&p.stacks.items[0].frames) = MAIN;
		*vec_push(&p.cpu_profile.samples) =
			(struct cpu_sample){ .count = 1, .request.endpoint = NO_ENDPOINT };
	}
	expect_refusal(&p, "pass the limit");
}

static void test_a_long_command_that_many_steps_would_repeat_is_refused(void **state)
{
	struct profile p = sampled();

	(void)state;
	p.job.seen = true;
	*vec_push(&p.job.processes) =
		(struct job_process){ .command = profile_textf(&p, "%*s", 1 << 20, "make") };
	for (int i = 0; i < PROFILE_MAX_SAMPLED_MB; i++)
		*vec_push(&p.job.chain) = (struct job_step){ .seconds = 1 };
	expect_refusal(&p, "pass the limit");
}

static void test_equal_shares_keep_their_order_through_rounding(void **state)
{
	struct cpu_function functions[] = {
		{ .module = "app", .self_share = 0.666666666 },
		{ .module = "app", .self_share = 0.333333333, .kernel_share = 0.333333334 },
	};
	const struct profile p = { .cpu_profile.functions = { functions, 2, 2 } };
	const struct cpu_function *top[2];

	(void)state;
	assert_int_equal(cpu_top_functions(&p, top, 2), 2);
	assert_ptr_equal(top[0], &functions[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_recursion_counts_once_and_lines_split_self),
		cmocka_unit_test(test_kernel_time_leads_to_the_programs_own_code),
		cmocka_unit_test(test_runtimes_and_system_headers_are_not_own_code),
		cmocka_unit_test(test_the_table_is_bounded_but_keeps_large_totals),
		cmocka_unit_test(test_folded_lines_are_merged_marked_and_harmless),
		cmocka_unit_test(test_folded_weights_sum_to_the_cpu_time),
		cmocka_unit_test(test_pprof_is_gzipped_and_never_goes_to_a_terminal),
		cmocka_unit_test(test_text_views_name_functions_within_their_columns),
		cmocka_unit_test(test_a_profile_without_stacks_says_why),
		cmocka_unit_test(test_a_long_command_that_many_steps_would_repeat_is_refused),
		cmocka_unit_test(test_equal_shares_keep_their_order_through_rounding),
		cmocka_unit_test(test_wild_indexes_and_counts_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
