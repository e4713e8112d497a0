/* The rules on a program's own code, on both sides of their thresholds. */
#include "tests/unit/served_profile.h"

#include "analyze/findings/findings.h"

#define LIBC "/lib/libc.so.6"

static void add_frame(struct profile *p, const char *function, const char *module, int64_t line)
{
	*vec_push(&p->stacks.items[p->stacks.len - 1].frames) = (int64_t)p->frames.len;
	*vec_push(&p->frames) = (struct frame){
		.function = function, .module = module, .file = line ? "db.c" : "", .line = line
	};
}

/* Samples at a line of the program, in a library's function and the kernel's, if they are given. */
static void add_samples(struct profile *p, int64_t count, int64_t line, const char *library,
			const char *kernel)
{
	*vec_push(&p->cpu_profile.samples) =
		(struct cpu_sample){ .stack = (int64_t)p->stacks.len, .count = count };
	vec_push(&p->stacks);
	if (kernel)
		add_frame(p, kernel, "[kernel]", 0);
	if (library)
		add_frame(p, library, LIBC, 0);
	add_frame(p, "update", "/bin/db", line);
}

static struct wait *add_wait(struct profile *p, int reason, const char *object, double seconds)
{
	struct wait *wait = vec_push(&p->waits);

	*wait = (struct wait){ .reason = reason,
			       .seconds = seconds,
			       .count = 1000,
			       .object = object,
			       .function = "update",
			       .file = "db.c",
			       .line = 40,
			       .root = NO_WAIT,
			       .behind.wait = NO_WAIT };
	p->time.blocked_s += seconds;
	p->time.blocked_by_s[reason] += seconds;
	return wait;
}

static const struct finding *found(struct profile *p, const char *id)
{
	derive_findings(p);
	vec_for_each(finding, &p->findings)
		if (strcmp(finding->id, id) == 0)
			return finding;
	return NULL;
}

/* A server of 10,000 requests that spends 40% of its CPU time in one syscall. */
static struct profile calling(const char *kernel_function, struct syscall_total call)
{
	struct profile p = server(10000, 0.5, WAIT_LOCK, 0);

	analyze_profile(&p);
	*vec_push(&p.syscalls) = call;
	add_samples(&p, 60, 1, NULL, NULL);
	add_samples(&p, 40, 7, "wrapper", kernel_function);
	return p;
}

static void test_lock_overhead_adds_up_across_functions(void **state)
{
	struct profile p = batch(5);

	(void)state;
	add_samples(&p, 85, 1, NULL, NULL);
	add_samples(&p, 7, 20, "___pthread_rwlock_unlock", NULL);
	add_samples(&p, 3, 10, "pthread_rwlock_rdlock", NULL);
	add_samples(&p, 5, 20, "pthread_rwlock_unlock", "futex_wake");

	const struct finding *finding = found(&p, "lock_overhead");

	assert_non_null(finding);
	assert_float_equal(finding->cost, 0.15, 1e-6);
	assert_contains(finding->text, "12% in pthread_rwlock_unlock, 3% in pthread_rwlock_rdlock");
	assert_contains(finding->advice, "mutex");
	assert_int_equal(finding->line, 20);
	profile_free(&p);
}

static void test_signalling_and_the_kernels_own_locks_are_not_lock_overhead(void **state)
{
	struct profile p = batch(5);

	(void)state;
	add_samples(&p, 50, 1, "pthread_cond_signal", "__x64_sys_futex");
	add_samples(&p, 50, 2, "write", "spin_lock");
	assert_null(found(&p, "lock_overhead"));
	add_samples(&p, 50, 3, "libc.so.6+0x8f000", "__x64_sys_futex");
	assert_contains(found(&p, "lock_overhead")->text, "33% in futex calls");
	profile_free(&p);
}

static void test_the_shards_of_a_lock_add_up(void **state)
{
	struct profile p = batch(8.8);

	(void)state;
	add_wait(&p, WAIT_LOCK, "shards+0x40", 0.6);
	add_wait(&p, WAIT_LOCK, "queue", 5)->idle = true;
	p.time.blocked_s -= 5;
	assert_null(found(&p, "lock_contention"));
	add_wait(&p, WAIT_LOCK, "shards+0x80", 0.6);
	assert_float_equal(found(&p, "lock_contention")->cost, 0.12, 1e-6);
	profile_free(&p);
}

static void test_a_sync_outranks_the_lock_that_is_held_over_it(void **state)
{
	struct profile p = batch(1);

	(void)state;
	add_wait(&p, WAIT_DISK, "/log", 3)->syscall = "fsync";
	add_wait(&p, WAIT_LOCK, "log_lock", 6)->root = 0;
	assert_float_equal(found(&p, "lock_contention")->cost, 0.6, 1e-6);
	assert_string_equal(p.findings.items[0].id, "sync_per_request");
	assert_float_equal(p.findings.items[0].cost, 0.9, 1e-6);
	profile_free(&p);
}

static void test_churn_needs_enough_samples_and_no_probe_on_every_call(void **state)
{
	struct profile p = batch(5);

	(void)state;
	add_samples(&p, 9, 1, NULL, NULL);
	add_samples(&p, 9, 2, "malloc", NULL);
	assert_null(found(&p, "allocation_churn"));
	add_samples(&p, 2, 3, "free", NULL);
	assert_int_equal(found(&p, "allocation_churn")->line, 2);
	add_samples(&p, 20, 3, "free", NULL);
	assert_int_equal(found(&p, "allocation_churn")->line, 2);
	p.heap.mode = HEAP_MODE_EXACT;
	assert_null(found(&p, "allocation_churn"));
	profile_free(&p);
}

static void test_rising_memory_is_no_leak_in_an_ended_job_or_a_young_collected_heap(void **state)
{
	struct profile p = batch(5);

	(void)state;
	p.memory.trend_mb_per_hour = 3600;
	p.memory.rss_bytes = 100 << 20;
	p.memory.limit_bytes = 1000 << 20;
	assert_contains(found(&p, "leak")->gain, "15 min away");
	p.window.ended_by = ENDED_BY_EXIT;
	assert_null(found(&p, "leak"));
	p.window.ended_by = ENDED_BY_DURATION;
	add_samples(&p, 1, 1, "runtime.goexit", NULL);
	assert_null(found(&p, "leak"));
	p.window.seconds = 60;
	assert_non_null(found(&p, "leak"));
	profile_free(&p);
}

static void test_one_small_write_for_each_request_is_not_tiny_io(void **state)
{
	struct profile p =
		calling("ksys_write",
			(struct syscall_total){ .name = "write", .count = 10000, .bytes = 50000 });

	(void)state;
	assert_null(found(&p, "tiny_io"));
	p.syscalls.items->count = 100000;
	p.syscalls.items->bytes = 500000;
	assert_contains(found(&p, "tiny_io")->text, "5 bytes on average, 10 times a request");
	assert_int_equal(found(&p, "tiny_io")->line, 7);
	p.syscalls.items->bytes = 4096 * 100000;
	assert_null(found(&p, "tiny_io"));
	profile_free(&p);
}

static void test_an_event_loops_eagain_is_neither_failure_nor_polling(void **state)
{
	struct profile p = calling("ksys_read", (struct syscall_total){ .name = "read",
									.count = 30000,
									.errors = 20000,
									.would_block = 20000 });
	struct syscall_total *call = p.syscalls.items;

	(void)state;
	assert_null(found(&p, "failing_syscalls"));
	assert_null(found(&p, "busy_polling"));
	call->would_block = UNKNOWN_COUNT;
	assert_null(found(&p, "failing_syscalls"));
	call->would_block = 0;
	assert_non_null(found(&p, "failing_syscalls"));
	call->count = 1010000;
	call->errors = call->would_block = 1000000;
	assert_non_null(found(&p, "busy_polling"));
	profile_free(&p);
}

static void test_a_connection_to_the_upstream_for_each_request(void **state)
{
	struct profile p = calling("__sys_connect", (struct syscall_total){ .name = "connect",
									    .count = 10000,
									    .errors = 10000,
									    .would_block = 10000 });

	(void)state;
	assert_contains(found(&p, "connection_per_request")->advice, "pool");
	assert_null(found(&p, "busy_polling"));
	p.syscalls.items->count = p.syscalls.items->errors = p.syscalls.items->would_block = 1000;
	assert_null(found(&p, "connection_per_request"));
	profile_free(&p);
}

static void test_absurd_figures_give_ranked_findings_with_costs_in_range(void **state)
{
	static const double reals[] = { NAN, INFINITY, -1, 0, 1e-300, 3, 1e300 };
	static const int64_t counts[] = { UNKNOWN_COUNT, -1, 0, 1, 1000000, INT64_MAX };
	static const char *const names[] = { NULL, "", "read", "poll", "fsync", "accept" };
	unsigned int seed = 1;
	size_t seen = 0;

	(void)state;
#define ANY(list) (list)[(size_t)rand_r(&seed) % (sizeof(list) / sizeof(*(list)))]
	for (int i = 0; i < 2000; i++) {
		struct profile p =
			calling("ksys_read", (struct syscall_total){ .name = ANY(names),
								     .count = ANY(counts),
								     .errors = ANY(counts),
								     .would_block = ANY(counts),
								     .returned_zero = ANY(counts),
								     .bytes = ANY(counts) });
		double last = 1;

		add_wait(&p, i % WAIT_REASONS, ANY(names), ANY(reals))->syscall = ANY(names);
		add_samples(&p, ANY(counts), ANY(counts), "pthread_mutex_lock", NULL);
		p.waits.items->ms_per_request = ANY(reals);
		p.window.seconds = ANY(reals);
		p.requests.count = ANY(counts);
		p.memory.trend_mb_per_hour = ANY(reals);
		derive_findings(&p);
		vec_for_each(finding, &p.findings) {
			assert_true(finding->cost > 0 && finding->cost <= last);
			last = finding->cost;
			seen++;
		}
		profile_free(&p);
	}
	assert_true(seen > 100);
}

static void test_a_gain_is_an_estimate_with_and_without_the_queue(void **state)
{
	/* Each request computes for 1 ms, and queues 3 ms behind a sleep. */
	struct profile p = server(2000, 1, WAIT_SLEEP, 3);

	(void)state;
	analyze_profile(&p);
	assert_float_equal(found(&p, "long_wait")->gain_share, 0.75, 1e-6);
	assert_float_equal(found(&p, "long_wait")->speedup, 4, 1e-6);
	assert_string_equal(
		found(&p, "long_wait")->gain,
		"An estimate: ~4.0 times as fast, as this takes 75% of a request's 4 ms.");

	/* Four fifths of that computing are for the requests ahead. */
	p.requests.demand_ms = 0.2;
	assert_float_equal(found(&p, "long_wait")->speedup, 4, 1e-6);
	assert_float_equal(found(&p, "long_wait")->speedup_unqueued, 20, 1e-6);
	assert_contains(found(&p, "long_wait")->gain, "the queue drains, ~20 times as fast.");

	p.cpu.utilization = 0.5;
	assert_float_equal(found(&p, "long_wait")->speedup, 2, 1e-6);
	assert_contains(found(&p, "long_wait")->gain, "but the cores then fill");
	profile_free(&p);
}

static void test_the_time_of_perfbpfs_own_hooks_is_no_waste(void **state)
{
	struct profile p = calling(
		"__x64_sys_openat",
		(struct syscall_total){ .name = "openat", .count = 50000, .errors = 50000 });

	(void)state;
	assert_float_equal(found(&p, "failing_syscalls")->gain_share, 0.4, 1e-6);
	add_samples(&p, 50, 7, NULL, "__bpf_trace_sys_enter");
	*vec_push(&p.stacks.items[2].frames) = p.stacks.items[1].frames.items[0];
	assert_float_equal(found(&p, "failing_syscalls")->gain_share, 0.4, 1e-6);
	profile_free(&p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_gain_is_an_estimate_with_and_without_the_queue),
		cmocka_unit_test(test_the_time_of_perfbpfs_own_hooks_is_no_waste),
		cmocka_unit_test(test_lock_overhead_adds_up_across_functions),
		cmocka_unit_test(test_signalling_and_the_kernels_own_locks_are_not_lock_overhead),
		cmocka_unit_test(test_the_shards_of_a_lock_add_up),
		cmocka_unit_test(test_a_sync_outranks_the_lock_that_is_held_over_it),
		cmocka_unit_test(test_churn_needs_enough_samples_and_no_probe_on_every_call),
		cmocka_unit_test(
			test_rising_memory_is_no_leak_in_an_ended_job_or_a_young_collected_heap),
		cmocka_unit_test(test_one_small_write_for_each_request_is_not_tiny_io),
		cmocka_unit_test(test_an_event_loops_eagain_is_neither_failure_nor_polling),
		cmocka_unit_test(test_a_connection_to_the_upstream_for_each_request),
		cmocka_unit_test(test_absurd_figures_give_ranked_findings_with_costs_in_range),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
