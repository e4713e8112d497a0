/* Jobs with known answers, from the kernel's events to the words and the trace. */
#include "tests/unit/rendered.h"

#include <jansson.h>

#include "collect/signals/job/tree.h"
#include "profile/command.h"
#include "profile/job.h"
#include "util/units.h"

#define ROOT 1
#define ID(pid) ((__u64)(pid) << 32)
#define NS(seconds) ((__u64)llround((seconds)*NS_PER_S))
#define assert_near(value, expected, tolerance)                                                    \
	assert_true(fabs((value) - (expected)) <= (tolerance))

/* What a process did with its life. */
struct life {
	double cpu_s, runnable_s;
	double waits_s[WAIT_REASONS];
	int pipe_peer;
};

static struct job_times times_of(struct life life)
{
	struct job_times times = { NS(life.cpu_s), .runnable_ns = NS(life.runnable_s) };

	for (int reason = 0; reason < WAIT_REASONS; reason++)
		times.wait_ns[reason] = NS(life.waits_s[reason]);
	return times;
}

static void exec_after(struct tree *tree, int pid, double at_s, const char *command,
		       struct life life)
{
	struct job_exec exec = { .event = { NS(at_s), ID(pid), .times = times_of(life),
					    JOB_EXEC } };

	snprintf(exec.path, sizeof(exec.path), "/bin/%.*s", (int)strcspn(command, " "), command);
	for (size_t i = 0; command[i]; i++)
		exec.arguments[i] = (char)(command[i] == ' ' ? '\0' : command[i]);
	tree_take(tree, &exec.event, offsetof(struct job_exec, arguments) + strlen(command) + 1);
}

static void begin(struct tree *tree, int parent, int pid, double at_s, const char *command)
{
	struct job_event fork = { NS(at_s), ID(pid), ID(parent), .kind = JOB_FORK };

	if (parent)
		tree_take(tree, &fork, sizeof(fork));
	else
		tree_plant(tree, ID(pid));
	exec_after(tree, pid, at_s, command, (struct life){ 0 });
}

static void end(struct tree *tree, int pid, double at_s, struct life life)
{
	struct job_event event = { NS(at_s),	   ID(pid),	   ID(life.pipe_peer),
				   times_of(life), JOB_THREAD_END, .process_exited = true };

	tree_take(tree, &event, sizeof(event));
}

static void compute(struct tree *tree, int pid, double from_s, double to_s, const char *command)
{
	begin(tree, ROOT, pid, from_s, command);
	end(tree, pid, to_s, (struct life){ .cpu_s = to_s - from_s });
}

static struct life waiting(enum wait_reason reason, double seconds)
{
	struct life life = { 0 };

	life.waits_s[reason] = seconds;
	return life;
}

/* It frees the tree. */
static struct profile finish(struct tree *tree, double seconds, double cores)
{
	struct profile p = { .target = { TARGET_COMMAND, .name = "make" },
			     .window = { .seconds = seconds, .ended_by = ENDED_BY_EXIT },
			     .cpu.cores = cores };

	tree_report(tree, &p);
	tree_free(tree);
	p.cpu.seconds = p.time.on_cpu_s = vec_sum(each, &p.job.programs, each->cpu_s);
	analyze_profile(&p);
	return p;
}

/* The commands of its steps of 10 ms or more, with their lengths. */
static void expect_chain(const struct profile *p, const char *expected)
{
	char text[512] = "";

	vec_for_each(step, &p->job.chain)
		if (step->seconds >= 0.01)
			snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s %.1f",
				 *text ? ", " : "", p->job.processes.items[step->process].command,
				 step->seconds);
	assert_string_equal(text, expected);
}

static struct profile build(void)
{
	struct tree tree = { 0 };

	begin(&tree, 0, ROOT, 0, "make -j2");
	compute(&tree, 2, 0, 2, "gen");
	compute(&tree, 3, 2, 3, "cc a.c");
	compute(&tree, 4, 2, 6, "cc big.c");
	compute(&tree, 5, 3, 5.99, "cc b.c");
	compute(&tree, 6, 6, 8, "ld");
	begin(&tree, ROOT, 7, 8, "curl");
	end(&tree, 7, 10, waiting(WAIT_NETWORK, 2));
	end(&tree, ROOT, 10, waiting(WAIT_CHILD, 10));
	return finish(&tree, 10, 2);
}

static void test_a_build_has_its_chain_its_phases_and_its_words(void **state)
{
	static const struct job_phase known[] = { { 0, 2, 1, 1, JOB_SERIAL, .program = "gen" },
						  { 2, 4, 2, 2, JOB_FULL, .program = "cc" },
						  { 6, 2, 1, 1, JOB_SERIAL, .program = "ld" },
						  { 8, 2, 0, 0, .kind = JOB_WAITING } };
	AUTO_PROFILE struct profile p = build();

	(void)state;
	expect_chain(&p, "gen 2.0, cc big.c 4.0, ld 2.0, curl 2.0");
	assert_int_equal(p.job.phases.len, ARRAY_LEN(known));
	for (size_t i = 0; i < ARRAY_LEN(known); i++) {
		assert_near(p.job.phases.items[i].start_s, known[i].start_s, 0.07);
		assert_near(p.job.phases.items[i].cores, known[i].cores, 0.05);
		assert_int_equal(p.job.phases.items[i].kind, known[i].kind);
		assert_true(!known[i].program ||
			    text_is(p.job.phases.items[i].program, known[i].program));
	}
	assert_near(p.job.chain_split_s[WAIT_NETWORK], 2, 1e-6);
	assert_contains(p.verdict.text,
			"It ran 7 processes; `cc big.c` took 4 s (40%), computing.");
	assert_contains(p.verdict.text, "More cores help only if it can run more at once");
	expect_text(&p, "summary", "curl (waiting for the network)");
	expect_text(&p, "summary", "--view timeline");
	expect_text(&p, "timeline", "3.00 s   2.99 s   2.99 s  cc b.c");
	expect_text(&p, "timeline", "80% computing, 20% waiting for the network");
}

static void test_more_cores_help_only_where_threads_queue(void **state)
{
	static const struct {
		int at_once;
		double cores;
		const char *words;
	} cases[] = {
		{ 1, 4,
		  "would not help: throughout it had little work for a second one. If its steps" },
		{ 2, 8, "would not help: throughout it had work for 2.0 of its 8." },
		{ 2, 2, "help only if it can run more at once" },
		{ 6, 2, "would help: throughout it had 6.0 threads ready for its 2." },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		double share = fmin(cases[i].cores / cases[i].at_once, 1);
		struct tree tree = { 0 };

		begin(&tree, 0, ROOT, 0, "make");
		for (int pid = 2, second = 0; second < 5; second++) {
			for (int each = 0; each < cases[i].at_once; each++, pid++) {
				begin(&tree, ROOT, pid, second, "cc");
				end(&tree, pid, second + 1,
				    (struct life){ share, .runnable_s = 1 - share });
			}
		}
		end(&tree, ROOT, 5, waiting(WAIT_CHILD, 5));

		AUTO_PROFILE struct profile p = finish(&tree, 5, cases[i].cores);

		assert_contains(p.verdict.text,
				"5 runs of cc, one after another, took 5 s (100%).");
		assert_contains(p.verdict.text, cases[i].words);
		assert_null(strstr(p.verdict.text, "It got only"));
	}
}

static void test_a_sleep_that_outlasts_full_cores_is_the_verdict(void **state)
{
	struct tree tree = { 0 };

	(void)state;
	begin(&tree, 0, ROOT, 0, "sh");
	compute(&tree, 2, 0, 2, "cc a.c");
	compute(&tree, 3, 0, 2, "cc b.c");
	begin(&tree, ROOT, 4, 0, "sleep 3");
	end(&tree, 4, 3, waiting(WAIT_SLEEP, 3));
	end(&tree, ROOT, 3, waiting(WAIT_CHILD, 3));

	AUTO_PROFILE struct profile p = finish(&tree, 3, 2);

	assert_int_equal(p.verdict.kind, VERDICT_BLOCKED);
	assert_string_equal(p.verdict.text,
			    "It ran 4 processes; `sleep 3` took 3 s (100%), sleeping. More cores "
			    "would not help: it was held up by waits throughout.");
}

static void test_a_pipeline_is_as_long_as_its_slowest_stage(void **state)
{
	struct tree tree = { 0 };

	(void)state;
	begin(&tree, 0, ROOT, 0, "sh");
	begin(&tree, ROOT, 2, 0, "cat");
	begin(&tree, ROOT, 3, 0, "xz");
	begin(&tree, ROOT, 4, 0, "sort");
	end(&tree, 2, 2.9, (struct life){ 0.1, .waits_s[WAIT_PIPE] = 2.8, .pipe_peer = 3 });
	end(&tree, 3, 3, (struct life){ 2.9, .waits_s[WAIT_PIPE] = 0.1, .pipe_peer = 2 });
	end(&tree, 4, 4, (struct life){ 1.1, .waits_s[WAIT_PIPE] = 2.9, .pipe_peer = 3 });
	end(&tree, ROOT, 4, waiting(WAIT_CHILD, 4));

	AUTO_PROFILE struct profile p = finish(&tree, 4, 2);

	expect_chain(&p, "xz 3.0, sort 1.0");
	assert_int_equal(p.job.processes.items[3].chain_phase, PHASE_RUNNING);
}

static void test_a_child_in_the_background_sets_no_length(void **state)
{
	const struct life parents[] = { { .cpu_s = 5 }, waiting(WAIT_SLEEP, 5) };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(parents); i++) {
		struct tree tree = { 0 };

		begin(&tree, 0, ROOT, 0, "main");
		compute(&tree, 2, 1, 3, "helper");
		begin(&tree, ROOT, 3, 1, "daemon");
		end(&tree, ROOT, 5, parents[i]);

		AUTO_PROFILE struct profile p = finish(&tree, 5.001, 2);

		expect_chain(&p, "main 5.0");
		assert_true(isnan(p.job.processes.items[2].end_s));
		assert_int_equal(p.verdict.kind, i ? VERDICT_BLOCKED : VERDICT_BUSY);
	}
}

static void test_work_before_an_exec_is_not_the_last_programs(void **state)
{
	struct tree tree = { 0 };

	(void)state;
	begin(&tree, 0, ROOT, 0, "bash");
	exec_after(&tree, ROOT, 3, "sleep 1", (struct life){ .cpu_s = 3 });
	end(&tree, ROOT, 4, (struct life){ 3, .waits_s[WAIT_SLEEP] = 1 });

	AUTO_PROFILE struct profile p = finish(&tree, 4, 2);

	expect_chain(&p, "bash 3.0, sleep 1 1.0");
	assert_int_equal(p.job.count, 1);
	assert_string_equal(p.job.programs.items->name, "bash");
	assert_near(p.job.programs.items[1].cpu_s, 0, 1e-6);
}

static void test_readings_of_its_clock_give_one_process_phases(void **state)
{
	struct tree tree = { 0 };

	(void)state;
	begin(&tree, 0, ROOT, 0, "train");
	for (int tick = 1; tick < 2000; tick++)
		run_note_cpu(tree.by_id, tick / 200.0,
			     tick / 200.0 + 3 * fmax(tick / 200.0 - 2, 0));
	end(&tree, ROOT, 10, (struct life){ .cpu_s = 34 });

	AUTO_PROFILE struct profile p = finish(&tree, 10, 4);

	assert_int_equal(p.job.phases.len, 2);
	assert_near(p.job.phases.items[0].cores, 1, 0.1);
	assert_near(p.job.phases.items[1].start_s, 2, 0.1);
	assert_near(p.job.phases.items[1].cores, 4, 0.1);
}

static void test_past_the_limit_totals_stay_exact_and_long_steps_stay(void **state)
{
	const int pairs = 3 * TREE_LIMIT / 2;
	struct tree tree = { 0 };
	double at_s = 0;

	(void)state;
	begin(&tree, 0, ROOT, 0, "make");
	for (int i = 0; i < pairs; i++) {
		double seconds = i == pairs / 3 ? 5 : 0.001 + i % 7 * 0.0001;

		begin(&tree, ROOT, 2 + 2 * i, at_s, "sh");
		begin(&tree, 2 + 2 * i, 3 + 2 * i, at_s, i == pairs / 3 ? "ld" : "true");
		end(&tree, 3 + 2 * i, at_s += seconds, (struct life){ .cpu_s = seconds });
		end(&tree, 2 + 2 * i, at_s, waiting(WAIT_CHILD, seconds));
		assert_in_range(tree.runs.len, 0, TREE_LIMIT);
	}
	end(&tree, ROOT, at_s, waiting(WAIT_CHILD, at_s));

	AUTO_PROFILE struct profile p = finish(&tree, at_s, 2);

	assert_int_equal(p.job.count, 2 * pairs + 1);
	assert_int_equal(vec_sum(each, &p.job.processes, 1 + each->brief_count), p.job.count);
	assert_int_equal(p.job.programs.items->count, pairs - 1);
	assert_near(p.job.programs.items->cpu_s, at_s - 5, 1e-3);
	assert_near(p.job.programs.items[1].chain_s, 5, 1e-6);
	assert_near(p.job.chain_split_s[PHASE_RUNNING], at_s, 0.01 * at_s);
	expect_text(&p, "timeline", "have no row of their own");
	assert_contains(p.verdict.text, "14999 runs of true took 80% of the CPU time");
}

/* NOLINTNEXTLINE(misc-no-recursion): three deep */
static void grow(struct tree *tree, int parent, int *last_pid, double from_s, double to_s,
		 int depth, unsigned int *seed)
{
	for (int children = depth ? rand_r(seed) % 5 : 0; children--;) {
		double start_s = from_s + (to_s - from_s) * (rand_r(seed) % 10) / 10;
		double end_s = fmin(start_s + (to_s - start_s) * (1 + rand_r(seed) % 12) / 10, 10);
		struct life life = waiting(rand_r(seed) % WAIT_REASONS, (end_s - start_s) * 0.8);
		int pid = ++*last_pid;

		life.cpu_s = (end_s - start_s) * 0.2;
		life.pipe_peer = rand_r(seed) % (pid + 3);
		begin(tree, parent, pid, start_s, rand_r(seed) % 2 ? "cc \033[2J\xff\"" : "ld");
		grow(tree, pid, last_pid, start_s, end_s, depth - 1, seed);
		end(tree, pid, end_s, life);
	}
}

static json_int_t member(const json_t *event, const char *key)
{
	assert_true(json_is_integer(json_object_get(event, key)));
	return json_integer_value(json_object_get(event, key));
}

struct slice {
	json_int_t track, from_us, to_us;
};

/* Perfetto drops a slice that overlaps the end of an earlier one. Returns how many there are. */
static size_t expect_nested_slices(const struct profile *p)
{
	AUTO_FREE char *text = rendered(p, NULL, "trace");
	json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *event;
	AUTO_VEC VEC(struct slice) slices = { 0 };
	size_t index;

	assert_null(strpbrk(text, "\033\xff"));
	json_array_foreach(json_object_get(root, "traceEvents"), index, event)
	{
		if (!text_is(json_string_value(json_object_get(event, "ph")), "X"))
			continue;

		struct slice slice = { member(event, "tid"), member(event, "ts"),
				       member(event, "ts") + member(event, "dur") };

		vec_for_each(earlier, &slices)
			assert_true(earlier->track != slice.track ||
				    earlier->to_us <= slice.from_us ||
				    (earlier->from_us <= slice.from_us &&
				     slice.to_us <= earlier->to_us));
		*vec_push(&slices) = slice;
	}
	json_decref(root);
	return slices.len;
}

static void test_any_jobs_chain_and_phases_fill_its_length_and_its_slices_nest(void **state)
{
	unsigned int seed = 3;

	(void)state;
	for (int round = 0; round < 100; round++) {
		struct tree tree = { 0 };
		int last_pid = ROOT;
		double at_s = 0;

		begin(&tree, 0, ROOT, 0, "make");
		grow(&tree, ROOT, &last_pid, 0, 10, 3, &seed);
		end(&tree, ROOT, 10, waiting(WAIT_CHILD, 10));

		AUTO_PROFILE struct profile p = finish(&tree, 10, 1 + round % 4);

		vec_for_each(step, &p.job.chain) {
			const struct job_process *process = job_process_at(&p.job, step->process);

			assert_near(step->start_s, at_s, 1e-9);
			at_s += step->seconds;
			assert_true(step->start_s >= process->start_s &&
				    at_s <= process->end_s + 1e-9);
		}
		assert_near(at_s, 10, 1e-9);
		assert_near(vec_sum(each, &p.job.phases, each->seconds), 10, 1e-9);
		assert_near(vec_sum(each, &p.job.phases, each->cores * each->seconds),
			    p.cpu.seconds, 1e-6);
		assert_int_equal(expect_nested_slices(&p),
				 1 + p.job.phases.len + p.job.chain.len + (size_t)last_pid);
		expect_text(&p, "summary", "Next");
		expect_text(&p, "timeline", "Phases");
	}
}

static void test_a_servers_timeline_has_each_stall_in_its_interval(void **state)
{
	AUTO_PROFILE struct profile p = server(1000, 1, WAIT_DISK, 1);

	(void)state;
	for (int second = 0; second < 10; second++)
		*vec_push(&p.intervals) =
			(struct interval){ second, 1,
					   .requests = { true, .count = second == 4 ? 10 : 110 } };
	analyze_profile(&p);
	*vec_push(&p.stalls) =
		(struct stall){ 4.1, 800, 7, WAIT_DISK, NO_WAIT, .function = "flush" };
	*vec_push(&p.stalls) = (struct stall){ 4.5, 600, 1, WAIT_LOCK, .wait = NO_WAIT };

	expect_text(&p, "timeline", "    4.0 s       10 ");
	expect_text(&p, "timeline",
		    "stall at 4.10 s for 800 ms, 7 held up: waiting for the disk in flush");
	expect_text(&p, "timeline", "1 held up: waiting for a lock\n    5.0 s      110 ");
	assert_int_equal(expect_nested_slices(&p), 3);
}

static void expect_label(const char *command, size_t columns, const char *expected)
{
	AUTO_FREE char *label = command_label(command, columns);

	assert_string_equal(label, expected);
}

static void test_a_short_command_keeps_the_file_that_it_works_on(void **state)
{
	const char *cc1 =
		"/usr/lib/gcc/12/cc1 -quiet -MD build/a.d -I include src/deep/parser.c -O2";
	AUTO_FREE char *kept = command_shorten(cc1, 48);

	(void)state;
	assert_string_equal(kept, "cc1 -quiet -MD ... src/deep/parser.c ...");
	expect_label(cc1, 40, "cc1 ... src/deep/parser.c ...");
	expect_label(cc1, 20, "cc1 ... parser.c ...");
	expect_label("ld -plugin /usr/lib/lto.so -o app a.o b.o", 20, "ld ... app ...");
	expect_label("sh -c 'cd src && cc a.c b.c'", 20, "sh -c 'cd src && ...");
	expect_label("/bin/sleep 1", 20, "sleep 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_build_has_its_chain_its_phases_and_its_words),
		cmocka_unit_test(test_more_cores_help_only_where_threads_queue),
		cmocka_unit_test(test_a_sleep_that_outlasts_full_cores_is_the_verdict),
		cmocka_unit_test(test_a_pipeline_is_as_long_as_its_slowest_stage),
		cmocka_unit_test(test_a_child_in_the_background_sets_no_length),
		cmocka_unit_test(test_work_before_an_exec_is_not_the_last_programs),
		cmocka_unit_test(test_readings_of_its_clock_give_one_process_phases),
		cmocka_unit_test(test_past_the_limit_totals_stay_exact_and_long_steps_stay),
		cmocka_unit_test(
			test_any_jobs_chain_and_phases_fill_its_length_and_its_slices_nest),
		cmocka_unit_test(test_a_servers_timeline_has_each_stall_in_its_interval),
		cmocka_unit_test(test_a_short_command_keeps_the_file_that_it_works_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
