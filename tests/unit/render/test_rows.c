/* Processes and groups, the whole machine, quotas and counters: from the figures to the text. */
#include "tests/unit/rendered.h"

#include "util/alloc.h"
#include "util/escape.h"

/* A group of one process. */
static void add_program(struct profile *p, const char *name, double cores, struct time_split time,
			struct process_requests requests)
{
	struct cpu_use cpu = { .seconds = time.on_cpu_s, .cores = cores };

	*vec_push(&p->processes) = (struct process){ .pid = 100 + (int64_t)p->processes.len,
						     .name = name,
						     .group = name,
						     .cpu = cpu,
						     .time = time,
						     .requests = requests };
	*vec_push(&p->groups) = (struct group){
		.name = name, .processes = 1, .cpu = cpu, .time = time, .requests = requests
	};
	p->cpu.seconds += cpu.seconds;
	p->requests.count += requests.count;
}

static struct profile machine(void)
{
	const struct process_requests none = { 0 };
	const struct process_requests synced = {
		.seen = true,
		.count = 2000,
		.response_ms.mean = 4,
		.split_ms = { [WAIT_DISK] = 3.5, [PHASE_RUNNING] = 0.5 },
	};
	struct profile p = { .target = { .kind = TARGET_SYSTEM, .name = "machine" },
			     .window.seconds = 10,
			     .cpu.cores = 4,
			     .requests.seen = true };

	add_program(&p, "build", 4, (struct time_split){ .on_cpu_s = 10 }, none);
	add_program(&p, "capped", 0.8, (struct time_split){ .on_cpu_s = 8, .throttled_s = 2 },
		    none);
	add_program(&p, "nice", 4, (struct time_split){ .on_cpu_s = 2, .runnable_s = 8 }, none);
	add_program(&p, "db", 4, (struct time_split){ .on_cpu_s = 1, .blocked_s = 7 }, synced);
	add_program(&p, "cron", 4, (struct time_split){ .idle_s = 10 }, none);
	return p;
}

static void test_each_process_and_group_has_its_own_laws_and_verdict(void **state)
{
	static const enum verdict_kind kinds[] = { VERDICT_BUSY, VERDICT_THROTTLED, VERDICT_STARVED,
						   VERDICT_BLOCKED, VERDICT_IDLE };
	struct profile p = machine();

	(void)state;
	analyze_profile(&p);
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		assert_int_equal(p.processes.items[i].verdict.kind, kinds[i]);
		assert_int_equal(p.groups.items[i].verdict.kind, kinds[i]);
	}
	assert_float_equal(p.groups.items[1].cpu.utilization, 1, 1e-6);
	assert_float_equal(p.groups.items[3].requests.per_second, 200, 1e-6);
	assert_float_equal(p.groups.items[3].requests.demand_ms, 0.5, 1e-6);
	assert_contains(p.groups.items[3].verdict.text,
			"88% of its response time is a wait for the disk");
	profile_free(&p);
}

static void test_a_machine_has_a_ranking_and_no_demand_or_ceiling(void **state)
{
	struct profile p = machine();

	(void)state;
	p.processes.items[3].inner_pid = 1;
	analyze_profile(&p);
	assert_true(isnan(p.requests.demand_ms) && isnan(p.capacity.ceiling));
	assert_contains(p.verdict.text, "capped is throttled, nice is starved, db is blocked");
	expect_text(&p, "details",
		    "104      1       1 s  2.5%      200   500 µs     4 ms  blocked");
	expect_text(&p, "summary", "2.5%     200  500 µs    4 ms  blocked");
	expect_text(&p, "summary", "sudo perfbpf -a --view processes");
	profile_free(&p);
}

static void test_a_crowded_machine_fits_one_screen_and_is_listed_whole(void **state)
{
	struct profile p = machine();

	(void)state;
	for (int i = 0; i < 2000; i++)
		add_program(&p, profile_textf(&p, "\033[2J%080d", i), 4,
			    (struct time_split){ .on_cpu_s = 0.001 },
			    (struct process_requests){ 0 });
	add_program(&p, "stuck", 4,
		    (struct time_split){ .blocked_s = 10, .blocked_by_s[WAIT_LOCK] = 10 },
		    (struct process_requests){ 0 });
	analyze_profile(&p);
	expect_text(&p, "summary", "\nstuck (1)");
	assert_in_range(expect_text(&p, "processes", "\n  stuck"), 2 * 2006, 2 * 2006 + 20);
	profile_free(&p);
}

static void test_a_saturated_quota_is_throttled_however_much_is_left_to_compute(void **state)
{
	struct profile profiles[] = { batch(9), server(9000, 1, PHASE_THROTTLED, 0.11) };

	(void)state;
	for (struct profile *p = profiles; p < profiles + ARRAY_LEN(profiles); p++) {
		p->cpu.cores = p->quota_cores = 0.9;
		p->time.throttled_s = 1;
		analyze_profile(p);
		assert_int_equal(p->verdict.kind, VERDICT_THROTTLED);
		assert_int_equal(p->processes.items->verdict.kind, VERDICT_THROTTLED);
		assert_contains(p->verdict.text, "quota of 0.9 cores");
		assert_contains(p->verdict.text, "for 1 s, 10% of the time");
		expect_text(p, "summary", "out of CPU quota");
	}
	assert_int_equal(profiles[1].capacity.limited_by, CEILING_QUOTA);
	assert_float_equal(profiles[1].capacity.ceiling, 900, 1e-3);
	profile_free(&profiles[0]);
	profile_free(&profiles[1]);
}

static void test_a_quota_that_is_hardly_felt_is_not_the_verdict(void **state)
{
	struct profile p = batch(5);

	(void)state;
	p.cpu.cores = p.quota_cores = 0.9;
	p.time.throttled_s = 0.1;
	analyze_profile(&p);
	assert_int_equal(p.verdict.kind, VERDICT_BUSY);
	profile_free(&p);
}

static void test_every_heading_names_the_cgroup_and_both_pids(void **state)
{
	static const char *const views[] = { "summary", "details",   "stalls",	 "cpu",
					     "offcpu",	"wall",	     "syscalls", "heap",
					     "live",	"processes", "counters" };
	struct profile p = batch(1);

	(void)state;
	p.target.kind = TARGET_CGROUP;
	p.target.cgroup = profile_textf(&p, "/kubepods/%0200d/web", 0);
	p.processes.items->inner_pid = 1;
	analyze_profile(&p);
	for (size_t i = 0; i < ARRAY_LEN(views); i++) {
		AUTO_FREE char *text = rendered(&p, views[i], NULL);

		text[strcspn(text, "\n")] = '\0';
		assert_contains(text, "00/web; pid 100, 1 inside)");
		assert_in_range(escaped_width(text), 0, 100);
	}
	profile_free(&p);
}

static void test_rates_come_from_the_counts_that_are_known(void **state)
{
	struct profile p = server(1000, 1, WAIT_DISK, 0);

	(void)state;
	p.counters = (struct counters){ .cycles = 2000000,
					.instructions = 3000000,
					.cache_references = 1000,
					.cache_misses = 250,
					.l1d_loads = 10,
					.l1d_misses = UNKNOWN_COUNT,
					.counted_share = 0.5,
					.page_faults = 7 };
	p.processes.items->counters = p.counters;
	analyze_profile(&p);
	assert_true(isnan(p.counters.l1d_miss_rate) && isnan(p.counters.branch_miss_rate));
	assert_float_equal(p.processes.items->counters.ipc, 1.5, 1e-6);
	expect_text(&p, "details",
		    "IPC 1.5, 3,000 instructions a request, cache misses 25% (scaled from 50%");
	expect_text(&p, "counters", "L1d misses        unavailable");
	p.counters.cycles = p.counters.instructions = p.counters.cache_misses = UNKNOWN_COUNT;
	analyze_profile(&p);
	expect_text(&p, "details", "Counters   page faults 7, ");
	profile_free(&p);
}

static void test_a_limit_alerts_from_80_percent(void **state)
{
	struct profile p = batch(1);

	(void)state;
	*vec_push(&p.limits) =
		(struct resource_limit){ .resource = RESOURCE_FDS, .used = 79, .limit = 100 };
	analyze_profile(&p);
	expect_text(&p, "details", "Limits     descriptors 79%");
	p.limits.items->used = 80;
	analyze_profile(&p);
	expect_text(&p, "summary", "ALERT      descriptors at 80%: 80 of 100");
	profile_free(&p);
}

static void test_samples_of_an_event_are_not_cpu_time(void **state)
{
	struct profile p = batch(5);
	struct stack *stack = vec_push(&p.stacks);

	(void)state;
	*vec_push(&p.frames) = (struct frame){ .function = "walk", .module = "/bin/server" };
	*vec_push(&stack->frames) = 0;
	stack->end = STACK_WHOLE;
	*vec_push(&p.cpu_profile.samples) =
		(struct cpu_sample){ 100, 100, 0, 42, .request.endpoint = NO_ENDPOINT };
	p.cpu_profile.event = "cache-misses";
	p.evidence.cpu_samples = 42;
	analyze_profile(&p);

	AUTO_FREE char *folded = rendered(&p, "cpu", "folded");
	AUTO_FREE char *wall = rendered(&p, "wall", "folded");

	assert_string_equal(folded, "server;walk 42\n");
	assert_null(strstr(wall, "walk"));
	assert_true(p.checks.items->ok && isnan(p.cpu_profile.functions.items->self_s));
	assert_contains(p.verdict.text, "100% of the cache-misses samples");
	expect_text(&p, "cpu", "By self: the cache-misses samples in");
	profile_free(&p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_process_and_group_has_its_own_laws_and_verdict),
		cmocka_unit_test(test_a_machine_has_a_ranking_and_no_demand_or_ceiling),
		cmocka_unit_test(test_a_crowded_machine_fits_one_screen_and_is_listed_whole),
		cmocka_unit_test(
			test_a_saturated_quota_is_throttled_however_much_is_left_to_compute),
		cmocka_unit_test(test_a_quota_that_is_hardly_felt_is_not_the_verdict),
		cmocka_unit_test(test_every_heading_names_the_cgroup_and_both_pids),
		cmocka_unit_test(test_rates_come_from_the_counts_that_are_known),
		cmocka_unit_test(test_a_limit_alerts_from_80_percent),
		cmocka_unit_test(test_samples_of_an_event_are_not_cpu_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
