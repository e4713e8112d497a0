/*
 * Rules on CONSTRUCTED profiles. The counters here are made up, not read from hardware: these tests
 * show what the rules conclude from such figures, not that a real CPU would give them.
 */
#include "tests/unit/served_profile.h"

#include "analyze/findings/findings.h"

#define BILLION 1000000000LL

static const struct finding *found(const struct profile *p, const char *id)
{
	vec_for_each(finding, &p->findings)
		if (strcmp(finding->id, id) == 0)
			return finding;
	return NULL;
}

static void sample_in(struct profile *p, const char *function, int64_t line, int64_t count)
{
	struct stack *stack = vec_push(&p->stacks);

	*stack = (struct stack){ .end = STACK_WHOLE };
	*vec_push(&stack->frames) = (int64_t)p->frames.len;
	*vec_push(&p->frames) = (struct frame){
		.function = function, .file = "/src/job.c", .line = line, .module = "/bin/job"
	};
	*vec_push(&p->cpu_profile.samples) = (struct cpu_sample){
		.pid = 100, .tid = 100, .stack = (int64_t)p->stacks.len - 1, .count = count
	};
}

static const struct counters smooth = { .cycles = 30 * BILLION,
					.instructions = 60 * BILLION,
					.cache_misses = BILLION / 1000,
					.branches = 10 * BILLION,
					.branch_misses = BILLION / 10 };
static const struct counters stalled = { .cycles = 30 * BILLION,
					 .instructions = 9 * BILLION,
					 .cache_misses = BILLION / 5,
					 .branches = BILLION,
					 .branch_misses = BILLION / 100 };

static struct profile job_in(const char *function, struct counters counters)
{
	struct profile p = batch(10);

	p.counters = counters;
	sample_in(&p, function, 42, 900);
	sample_in(&p, "main", 7, 90);
	analyze_profile(&p);
	return p;
}

static void test_constructed_cache_misses_say_whether_they_are_inherent(void **state)
{
	static const char *const cases[][2] = {
		{ "hash_get", "is inherent to a table" },
		{ "tree_find", "is inherent to a linked structure" },
		{ "transpose", "are not inherent" },
		{ "listen_loop", NULL },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct profile p = job_in(cases[i][0], stalled);

		assert_int_equal(p.findings.len, 1);
		assert_string_equal(p.findings.items->id, "cache_misses");
		assert_int_equal(p.findings.items->line, 42);
		/* Nine billion instructions need 2.25 of the 30 billion cycles. */
		assert_true(fabs(p.findings.items->cost - 0.925) < 1e-6);
		if (cases[i][1])
			assert_contains(p.findings.items->text, cases[i][1]);
		else
			assert_null(strstr(p.findings.items->text, "inherent"));
		profile_free(&p);
	}
}

static void test_constructed_branch_misses_cost_their_penalty(void **state)
{
	struct counters counters = smooth;

	(void)state;
	counters.instructions = 33 * BILLION;
	counters.branches = 5 * BILLION;
	counters.branch_misses = 3 * BILLION / 4;

	struct profile p = job_in("filter", counters);

	assert_int_equal(p.findings.len, 1);
	assert_string_equal(p.findings.items->id, "branch_misses");
	assert_contains(p.findings.items->text, "15%");
	assert_int_equal(p.findings.items->line, 42);
	assert_true(fabs(p.findings.items->cost - 0.5) < 1e-6);
	profile_free(&p);
}

static void test_constructed_good_or_unknown_counters_give_nothing(void **state)
{
	struct counters cases[] = { smooth, stalled, stalled, stalled, { 0 } };

	(void)state;
	cases[1].cache_misses = BILLION / 1000;
	cases[2].cache_misses = cases[2].branch_misses = UNKNOWN_COUNT;
	cases[3].cycles = UNKNOWN_COUNT;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct profile p = job_in("hash_get", cases[i]);

		assert_int_equal(p.findings.len, 0);
		profile_free(&p);
	}
}

static void test_a_cause_outranks_the_saturated_thread_that_it_fills(void **state)
{
	struct profile p = server(10000, 1, PHASE_RUNNING, 7);

	(void)state;
	p.counters = stalled;
	p.counters.instructions = BILLION;
	p.counters.cache_misses = BILLION / 100; /* a tenth of the cycles */
	analyze_profile(&p);
	assert_int_equal(p.findings.len, 2);
	assert_string_equal(p.findings.items[0].id, "cache_misses");
	assert_string_equal(p.findings.items[1].id, "saturated_thread");
	profile_free(&p);
}

static void test_a_blocked_verdict_has_a_finding_whatever_the_wait(void **state)
{
	(void)state;
	for (int phase = 0; phase <= PHASE_RUNTIME; phase++) {
		struct profile p = server(1000, 1, phase, 9);

		analyze_profile(&p);
		assert_int_equal(p.verdict.kind, VERDICT_BLOCKED);
		assert_int_equal(p.findings.len, 1);
		assert_true(fabs(p.findings.items->cost - 0.9) < 1e-6);
		profile_free(&p);
	}
}

static void test_full_cores_are_a_finding_for_a_server_and_not_for_a_job(void **state)
{
	struct profile both[] = { server(9000, 1, PHASE_RUNNING, 3), batch(9) };

	(void)state;
	for (size_t i = 0; i < 2; i++) {
		both[i].cpu.cores = 1;
		*vec_push(&both[i].limits) =
			(struct resource_limit){ RESOURCE_CPU, NULL, .used = 0.9, .limit = 1 };
		analyze_profile(&both[i]);
		assert_int_equal(found(&both[i], "cpu_budget") != NULL, i == 0);
		profile_free(&both[i]);
	}
}

static void test_absurd_figures_give_costs_between_0_and_1(void **state)
{
	static const double figures[] = { NAN, INFINITY, -1, 0, 1e300 };
	static const enum verdict_kind kinds[] = { VERDICT_NONE, VERDICT_BLOCKED, VERDICT_STARVED,
						   VERDICT_THROTTLED };
	size_t seen = 0;

	(void)state;
	for (size_t i = 0; i < 5 * 5 * 4; i++) {
		struct profile p = job_in(NULL, stalled);
		double a = figures[i % 5], b = figures[i / 5 % 5];

		p.verdict.kind = kinds[i / 25];
		p.window.seconds = p.time.throttled_s = p.time.blocked_s = a;
		p.time.runnable_s = p.time.blocked_by_s[WAIT_SLEEP] = b;
		p.pauses = (struct pause_summary){ .seen = true, .count = 1, .total_ms = b };
		*vec_push(&p.limits) =
			(struct resource_limit){ RESOURCE_FDS, .used = a, .utilization = b };
		vec_push(&p.limits)->utilization = 1;
		derive_findings(&p);
		vec_for_each(finding, &p.findings)
			assert_true(finding->cost > 0 && finding->cost <= 1);
		seen += p.findings.len;
		profile_free(&p);
	}
	assert_true(seen > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_constructed_cache_misses_say_whether_they_are_inherent),
		cmocka_unit_test(test_constructed_branch_misses_cost_their_penalty),
		cmocka_unit_test(test_constructed_good_or_unknown_counters_give_nothing),
		cmocka_unit_test(test_a_cause_outranks_the_saturated_thread_that_it_fills),
		cmocka_unit_test(test_a_blocked_verdict_has_a_finding_whatever_the_wait),
		cmocka_unit_test(test_full_cores_are_a_finding_for_a_server_and_not_for_a_job),
		cmocka_unit_test(test_absurd_figures_give_costs_between_0_and_1),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
