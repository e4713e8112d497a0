#include <ctype.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "analyze/check/baseline.h"
#include "analyze/check/budget.h"
#include "util/alloc.h"

#include <cmocka.h> /* last: its fail() macro would clash with util/error.h */

#define ROUNDS 2000
#define PICK(array) (array)[rand_r(&seed) % ARRAY_LEN(array)]

static struct profile sample(void)
{
	struct profile profile = {
		.requests = { .seen = true, .count = 1000, .demand_ms = 2, .per_second = 100 },
		.window.seconds = 10,
		.syscalls_mode = SYSCALLS_EXACT,
		.heap = { .mode = HEAP_MODE_EXACT, .count = 10000 },
		.counters = { .instructions = UNKNOWN_COUNT, .counted_share = NAN },
		.memory = { .hours_to_limit = -1, .peak_bytes = 3 << 20 },
		.time.blocked_by_s = { 0.25 },
	};

	*vec_push(&profile.syscalls) =
		(struct syscall_total){ .name = "read", .count = 4000, .errors = 7 };
	*vec_push(&profile.limits) =
		(struct resource_limit){ .resource = RESOURCE_MEMORY, .utilization = 0.5 };
	*vec_push(&profile.processes) = (struct process){ .name = "python3.11", .cpu.seconds = 3 };
	vec_push(&profile.processes)->name = "worker";
	vec_push(&profile.processes)->name = "worker";
	profile_lost(&profile, "samples", 5);
	profile_unavailable(&profile, "counters.instructions", "no counters here");
	return profile;
}

static void assert_budget(const struct profile *profile, const char *text, enum outcome outcome,
			  double utilization)
{
	struct gate_report report = { 0 };
	budget_list budgets = { 0 };
	struct error err;

	if (budget_parse(text, &budgets, &err) < 0)
		fail_msg("%s: %s", text, err.text);
	budgets_evaluate(&budgets, profile, &report);
	vec_for_each(result, &report.budgets)
		if (result->outcome != outcome ||
		    !isnan(result->utilization) != !isnan(utilization) ||
		    fabs(result->utilization - utilization) > 1e-9)
			fail_msg("%s: outcome %d at %g", text, result->outcome,
				 result->utilization);
	assert_int_equal(report.budgets.len, 1);
	gate_report_free(&report);
	budgets_free(&budgets);
}

static void test_budgets_hold_warn_or_break_from_either_side(void **state)
{
	static const struct {
		const char *text;
		enum outcome outcome;
		double utilization;
	} cases[] = {
		{ "requests.demand_ms<4", OUTCOME_OK, 0.5 },
		{ "requests.demand_ms<2500us", OUTCOME_WARNING, 0.8 },
		{ "requests.demand_ms<2500\u00b5s", OUTCOME_WARNING, 0.8 },
		{ "requests.demand_ms<2500\u202f\u03bcs", OUTCOME_WARNING, 0.8 },
		{ "\u2018requests.demand_ms\u00a0\u2264 2\u2019\r", OUTCOME_WARNING, 1 },
		{ "\u201crequests.per_second\u2265100/s\u201d", OUTCOME_WARNING, 1 },
		{ "window.seconds<0.5min", OUTCOME_OK, 1.0 / 3 },
		{ "memory.hours_to_limit>24h", OUTCOME_OK, 0 },
		{ "cpu.utilization<70%", OUTCOME_OK, 0 },
		{ "cpu.utilization<=1", OUTCOME_OK, 0 },
		{ "budgets.memory.utilization<1.25", OUTCOME_OK, 0.4 },
		{ "budgets.memory.utilization<250%", OUTCOME_OK, 0.2 },
		{ "requests.demand_ms<2", OUTCOME_BROKEN, 1 },
		{ "requests.demand_ms<=2", OUTCOME_WARNING, 1 },
		{ "requests.per_second>79", OUTCOME_OK, 0.79 },
		{ "requests.per_second>80", OUTCOME_WARNING, 0.8 },
		{ "requests.per_second>100", OUTCOME_BROKEN, 1 },
		{ "requests.per_second>=200", OUTCOME_BROKEN, 2 },
		{ "syscalls.READ.errors<70", OUTCOME_OK, 0.1 },
		{ "syscalls.0.count<1e3", OUTCOME_BROKEN, 4 },
		{ "syscalls.fsync.count<=0", OUTCOME_OK, NAN },
		{ "budgets.memory.utilization<40%", OUTCOME_BROKEN, 1.25 },
		{ "processes.python3.11.cpu.seconds<6", OUTCOME_OK, 0.5 },
		{ "time.blocked_by_s.lock<500 ms", OUTCOME_OK, 0.5 },
		{ "memory.peak_bytes<6MiB", OUTCOME_OK, 0.5 },
		{ "memory.hours_to_limit>24", OUTCOME_OK, 0 },
		{ "memory.trend_mb_per_hour>-1", OUTCOME_OK, NAN },
		{ "lost.samples<1", OUTCOME_BROKEN, 5 },
		{ "counters.instructions<1e18", OUTCOME_UNMEASURED, NAN },
		{ "pauses.max_ms<5", OUTCOME_UNMEASURED, NAN },
		{ "budgets.fds.used<5", OUTCOME_UNMEASURED, NAN },
		{ "processes.worker.cpu.seconds<5", OUTCOME_UNMEASURED, NAN },
		{ "processes.3.cpu.seconds<5", OUTCOME_UNMEASURED, NAN },
		{ "heap.sites.push<int>.count<5", OUTCOME_UNMEASURED, NAN },
	};
	struct profile profile = sample();

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_budget(&profile, cases[i].text, cases[i].outcome, cases[i].utilization);
	profile.syscalls_mode = SYSCALLS_SAMPLED;
	assert_budget(&profile, "syscalls.fsync.count<1", OUTCOME_UNMEASURED, NAN);
	profile_free(&profile);
}

static void test_mistakes_are_refused_with_their_cure(void **state)
{
	static const char *const cases[][2] = {
		{ "request.demand_ms<2", "is requests.demand_ms." },
		{ "demand_ms<2", "is requests.demand_ms." },
		{ "syscalls.fsynk.count<2", "is syscalls.fsync.count." },
		{ "syscalls.read<2", "is syscalls.read.count." },
		{ "budgets.memroy.used<2", "is budgets.memory.used." },
		{ "verdict.kind<2", "no number at" },
		{ "heap.count.<2", "no number at" },
		{ "1<heap.count<5", "no number at" },
		{ "heap.count=2", "has no < or >" },
		{ "heap.count<", "lacks a key or a value" },
		{ "heap.count<1,000", "without commas" },
		{ "heap.count<nan", "not a number" },
		{ "heap.count<0x10", "not a number" },
		{ "heap.count<1e999", "too large" },
		{ "heap.count<1 000", "takes no unit" },
		{ "requests.demand_ms<2M", "takes ns, us" },
		{ "cpu.utilization<70", "run from 0 to 1. Write 70% or 0.7," },
		{ "cpu.utilization>70", "Write 70%" },
		{ "cpu.utilization<150%", "at most 1" },
		{ "cpu.utilization<400", "at most 1" },
		{ "processes.0.cpu.utilization<70", "Write 70%" },
		{ "budgets.memory.utilization<80", "Write 80%" },
		{ "self_cost.target_overhead<2", "Write 2% or 0.02," },
		{ "counters.cache_miss_rate<1.5", "Write 1.5%" },
		{ "requests.endpoints[GET /].cpu_share<101%", "at most 1" },
	};
	budget_list budgets = { 0 };
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		if (budget_parse(cases[i][0], &budgets, &err) == 0 ||
		    !strstr(err.text, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], err.text);
	assert_int_equal(budgets.len, 0);
}

static void test_a_budget_reads_the_same_however_it_is_saved(void **state)
{
	static const char *const keys[] = { "heap.count", "requests.response_ms.p99",
					    "syscalls.read.count", "time.blocked_by_s.disk" };
	static const char *const relations[] = { "<", "<=", ">", ">=" };
	static const char *const gaps[] = { "", " ", "\t ", "\u00a0" };
	static const char *const starts[] = { "", "\ufeff", "\r\n\n", "# a<b\r", "#\xe9\n" };
	static const char *const ends[] = { "", "\n", "\r\n\r\n", "\r", "# x>1" };
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		const char *key = PICK(keys), *relation = PICK(relations);
		double limit = (rand_r(&seed) % 2000000 - 1000000) / 64.0;
		AUTO_FREE char *text =
			xasprintf("%s%s%s%s%s%s%.17g%s%s", PICK(starts), PICK(gaps), key,
				  PICK(gaps), relation, PICK(gaps), limit, PICK(gaps), PICK(ends));
		budget_list budgets = { 0 };
		struct error err;

		for (char *at = text; *at; at++)
			if (rand_r(&seed) % 2)
				*at = (char)toupper((unsigned char)*at);
		assert_int_equal(budget_parse_file("file", text, strlen(text), &budgets, &err), 0);
		assert_int_equal(budgets.len, 1);
		vec_for_each(rule, &budgets) {
			assert_int_equal(strcasecmp(rule->key.text, key), 0);
			assert_string_equal(rule->relation, relation);
			assert_true(rule->limit == limit);
		}
		budgets_free(&budgets);
	}
}

static void test_a_hash_in_a_rows_brackets_starts_no_comment(void **state)
{
	static const char text[] = "heap.sites[Cart#total].count<5 # as in [1]\n";
	budget_list budgets = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(budget_parse_file("file", text, strlen(text), &budgets, &err), 0);
	vec_for_each(rule, &budgets)
		assert_string_equal(rule->key.text, "heap.sites.Cart#total.count");
	budgets_free(&budgets);
}

/* Frees `after`. */
static enum outcome compared(const struct profile *before, struct profile *after,
			     enum cost_kind kind, double tolerance)
{
	struct run_costs costs[] = { run_costs_of(before), run_costs_of(after) };
	struct gate_report report = { 0 };
	enum outcome outcome;

	baseline_compare(&costs[0], &costs[1], tolerance, &report);
	outcome = report.baseline.items[kind].outcome;
	gate_report_free(&report);
	profile_free(after);
	*after = sample();
	return outcome;
}

static void test_a_baseline_is_compared_per_request(void **state)
{
	struct profile before = sample(), after = sample();

	(void)state;
	assert_int_equal(compared(&before, &after, COST_SYSCALLS, 0), OUTCOME_OK);
	assert_int_equal(compared(&before, &after, COST_INSTRUCTIONS, 0.1), OUTCOME_SKIPPED);
	after.requests.demand_ms = 2.2;
	assert_int_equal(compared(&before, &after, COST_CPU, 0.1), OUTCOME_WARNING);
	after.requests.demand_ms = 2.21;
	assert_int_equal(compared(&before, &after, COST_CPU, 0.1), OUTCOME_BROKEN);
	after.requests.count = 2000;
	after.heap.count = 20000;
	assert_int_equal(compared(&before, &after, COST_ALLOCATIONS, 0.01), OUTCOME_OK);
	after.requests.count = 500;
	assert_int_equal(compared(&before, &after, COST_SYSCALLS, 0.1), OUTCOME_BROKEN);
	before.heap.count = 0;
	assert_int_equal(compared(&before, &after, COST_ALLOCATIONS, 0.1), OUTCOME_BROKEN);
	after.requests.seen = false;
	assert_int_equal(compared(&before, &after, COST_CPU, 0.1), OUTCOME_UNMEASURED);
	after.counters.instructions = 5000;
	assert_int_equal(compared(&before, &after, COST_INSTRUCTIONS, 0.1), OUTCOME_UNMEASURED);
	before.counters.instructions = 4000;
	after.counters.instructions = 5000;
	assert_int_equal(compared(&before, &after, COST_INSTRUCTIONS, 0.1), OUTCOME_BROKEN);
	profile_free(&before);
	profile_free(&after);
}

static void test_estimates_decide_only_beyond_their_margin(void **state)
{
	static const struct {
		int64_t count, error;
		enum outcome outcome;
	} cases[] = {
		{ 10000, 500, OUTCOME_OK },
		{ 10000, 2000, OUTCOME_SKIPPED },
		{ 12000, 2000, OUTCOME_SKIPPED },
		{ 20000, 2000, OUTCOME_BROKEN },
		{ UNKNOWN_COUNT, UNKNOWN_COUNT, OUTCOME_UNMEASURED },
	};
	struct profile before = sample(), after = sample();

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		after.heap = (struct heap){ .mode = HEAP_MODE_SAMPLED,
					    .count = cases[i].count,
					    .count_error = cases[i].error };
		assert_int_equal(compared(&before, &after, COST_ALLOCATIONS, 0.1),
				 cases[i].outcome);
	}
	after.syscalls_mode = SYSCALLS_SAMPLED;
	assert_int_equal(compared(&before, &after, COST_SYSCALLS, 0.1), OUTCOME_SKIPPED);
	after.syscalls_mode = SYSCALLS_SAMPLED;
	after.syscalls.items[0].count *= 5;
	assert_int_equal(compared(&before, &after, COST_SYSCALLS, 0.1), OUTCOME_BROKEN);
	profile_free(&before);
	profile_free(&after);
}

static void test_no_limit_on_r_passes_that_unseen_requests_may_have_broken(void **state)
{
	struct profile p = sample();

	(void)state;
	p.requests.response_ms = (struct distribution){ 1, 1, 1, 1, 1 };
	p.backlog.seen = true;
	p.backlog.parked = (struct open_requests){ 50, 50, 30 };
	assert_budget(&p, "requests.response_ms.max<2", OUTCOME_UNMEASURED, 0.5);
	p.verdict.health = HEALTH_HEALTHY;
	assert_budget(&p, "requests.response_ms.max<2", OUTCOME_OK, 0.5);
	p.backlog.held = (struct open_requests){ 5, 5, 3 };
	assert_budget(&p, "requests.response_ms.max<2", OUTCOME_BROKEN, 0.5);
	assert_budget(&p, "requests.response_ms.p99<2", OUTCOME_OK, 0.5);
	p.verdict.health = HEALTH_HUNG;
	assert_budget(&p, "requests.response_ms.p50<2", OUTCOME_BROKEN, 0.5);

	p.backlog = (struct backlog){ .seen = true, .refused = 20 };
	p.verdict.health = HEALTH_OVERLOADED;
	assert_budget(&p, "requests.response_ms.p99<2", OUTCOME_UNMEASURED, 0.5);
	assert_budget(&p, "requests.response_ms.p95<2", OUTCOME_OK, 0.5);

	p.verdict.health = HEALTH_HEALTHY;
	p.requests.untimed = 900;
	p.requests.timed_from_ms = 8;
	assert_budget(&p, "requests.response_ms.max<2", OUTCOME_UNMEASURED, 0.5);
	assert_budget(&p, "requests.response_ms.max<10", OUTCOME_OK, 0.1);
	assert_budget(&p, "requests.response_ms.p99<2", OUTCOME_OK, 0.5);
	p.requests.timed_from_ms = NAN;
	assert_budget(&p, "requests.response_ms.p99<2", OUTCOME_UNMEASURED, 0.5);
	profile_free(&p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_no_limit_on_r_passes_that_unseen_requests_may_have_broken),
		cmocka_unit_test(test_budgets_hold_warn_or_break_from_either_side),
		cmocka_unit_test(test_mistakes_are_refused_with_their_cure),
		cmocka_unit_test(test_a_budget_reads_the_same_however_it_is_saved),
		cmocka_unit_test(test_a_hash_in_a_rows_brackets_starts_no_comment),
		cmocka_unit_test(test_a_baseline_is_compared_per_request),
		cmocka_unit_test(test_estimates_decide_only_beyond_their_margin),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
