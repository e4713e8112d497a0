/* Paths, chains and ceilings of profiles whose answers are known, and their views. */
#include "tests/unit/rendered.h"

#include "profile/file/load.h"
#include "util/alloc.h"

static struct wait *add_wait(struct profile *p, int reason, const char *object, int64_t count,
			     double each_ms)
{
	struct wait *wait = vec_push(&p->waits);

	*wait = (struct wait){ .reason = reason,
			       .seconds = (double)count * each_ms / 1000,
			       .count = count,
			       .object = object,
			       .thread = "worker",
			       .function = "update",
			       .file = "/src/db.c",
			       .line = 40,
			       .behind.wait = NO_WAIT,
			       .hold_ms = NAN };
	p->time.blocked_s += wait->seconds;
	p->time.blocked_by_s[reason] += wait->seconds;
	return wait;
}

static void charge(struct profile *p, int64_t wait, size_t bucket, double queued_ms)
{
	*vec_push(&p->requests.waits) =
		(struct wait_part){ wait, p->requests.histogram.buckets.items[bucket].from_ms,
				    queued_ms, 0 };
}

/* 500 requests a second, each 0.1 ms on a CPU and 3 ms behind the one wait. */
static struct profile blocked(int reason, const char *object, int64_t count, double each_ms)
{
	struct profile p = server(5000, 0.1, reason, 3);

	add_wait(&p, reason, object, count, each_ms);
	charge(&p, 0, 0, 15000);
	return p;
}

/* A lock, whose holder waits for a pipe, whose reader waits for the disk. */
static struct profile chained(void)
{
	struct profile p = blocked(WAIT_LOCK, "table_lock", 5000, 3);

	add_wait(&p, WAIT_PIPE, "", 100, 50);
	add_wait(&p, WAIT_DISK, "/x", 100, 40)->syscall = "fdatasync";
	for (int i = 0; i < 2; i++) {
		struct wait *wait = &p.waits.items[i];

		*vec_push(&wait->wakers) =
			(struct waker){ 100,  101, i ? "writer" : "flusher", "flush", "db.c", 88,
					true, 1 };
		wait->behind.waiting = 0.9;
		wait->behind.wait = i + 1;
	}
	return p;
}

static int64_t folded_us(const struct profile *p, const char *view)
{
	AUTO_FREE char *text = rendered(p, view, "folded");
	int64_t sum = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line;)
		sum += strtoll(strrchr(line, ' '), NULL, 10);
	return sum;
}

static void test_the_tail_has_its_own_cause(void **state)
{
	struct profile p = server(9950, 2, WAIT_SLEEP, 0);
	const struct request_path *mean = &p.requests.path.mean, *tail = &p.requests.path.tail;

	(void)state;
	add_requests(&p, 50, 2, WAIT_SLEEP, 100);
	add_wait(&p, WAIT_SLEEP, "", 50, 100);
	charge(&p, 0, 1, 5000);
	analyze_profile(&p);
	assert_int_equal(mean->cause.kind, PHASE_RUNNING);
	assert_float_equal(mean->response_ms, 2.5, 1e-6);
	assert_int_equal(tail->count, 100);
	assert_float_equal(tail->response_ms, 52, 1e-6);
	assert_int_equal(tail->cause.wait, 0);
	assert_int_equal(tail->parts.len, 2);
	assert_int_equal(tail->parts.items[0].kind, PATH_QUEUED);
	assert_float_equal(tail->parts.items[0].ms, 50, 1e-6);
	assert_float_equal(p.waits.items[0].response_without_ms, 2, 1e-6);
	assert_contains(p.verdict.text, "The slowest 1% have another cause");
	profile_free(&p);
}

static void test_a_wait_gets_no_more_than_its_reason_has(void **state)
{
	struct profile p = blocked(WAIT_DISK, "/x", 5000, 3);

	(void)state;
	charge(&p, 0, 0, 15000);
	analyze_profile(&p);
	assert_float_equal(p.waits.items[0].ms_per_request, 3, 1e-6);
	profile_free(&p);
}

static void test_a_chain_ends_at_the_disk_even_in_a_cycle(void **state)
{
	struct profile p = chained();

	(void)state;
	p.waits.items[2].behind.waiting = 1;
	p.waits.items[2].behind.wait = 0;
	analyze_profile(&p);
	assert_int_equal(p.waits.items[0].root, 2);
	assert_contains(p.waits.items[0].chain,
			"worker waits for the lock table_lock in update (db.c:40), held by flusher "
			"in flush (db.c:88), which waits for a pipe");
	assert_contains(p.waits.items[0].chain, "which waits for the disk: fdatasync on /x");
	profile_free(&p);
}

static void test_a_chain_stops_at_a_holder_that_computes(void **state)
{
	struct profile p = chained();

	(void)state;
	p.waits.items[0].behind.running = 0.6;
	p.waits.items[0].behind.waiting = 0.3;
	analyze_profile(&p);
	assert_int_equal(p.waits.items[0].root, 0);
	assert_contains(p.waits.items[0].chain, "which is computing.");
	profile_free(&p);
}

static void test_a_nameless_lock_is_known_by_its_function(void **state)
{
	static const char *const functions[] = { "update", "LockAcquire", "RowLockWait",
						 "read_block" };
	struct profile p = blocked(WAIT_LOCK, "", 5000, 3);
	struct stack *stack = vec_push(&p.stacks);

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		vec_push(&p.frames)->function = functions[i];
		*vec_push(&stack->frames) = (int64_t)i;
	}
	vec_push(&p.waits.items[0].stacks)->seconds = 15;
	analyze_profile(&p);
	assert_contains(p.waits.items[0].chain, "for a lock (RowLockWait) in update");
	profile_free(&p);
}

static void expect_ceiling(struct profile p, enum ceiling_cause limited_by, double ceiling)
{
	analyze_profile(&p);
	assert_int_equal(p.capacity.limited_by, limited_by);
	assert_float_equal(p.capacity.ceiling, ceiling, 0.5);
	profile_free(&p);
}

static struct profile locked(int64_t waits, double each_ms, double hold_ms)
{
	struct profile p = blocked(WAIT_LOCK, "table_lock", waits, each_ms);

	p.waits.items[0].hold_ms = hold_ms;
	return p;
}

static void test_a_serial_resource_sets_the_ceiling(void **state)
{
	struct profile syncing = blocked(WAIT_DISK, "/x", 1000, 4.5);

	(void)state;
	expect_ceiling(locked(2000, 1, 1), CEILING_WAIT, 1000);
	/* Taken four times a request: rho = sqrt(1000 * 0.00025). */
	expect_ceiling(locked(10000, 1, 0.25), CEILING_WAIT, 1000);
	expect_ceiling(locked(5000, 3, NAN), CEILING_WAIT, 500);
	expect_ceiling(locked(5000, 1, NAN), CEILING_THREAD, 10000);
	syncing.waits.items[0].syscall = "fdatasync";
	expect_ceiling(syncing, CEILING_WAIT, 1000);
}

static struct holder *add_holder(struct wait *wait, const char *name, int64_t tid, double share)
{
	struct holder *holder = vec_push(&wait->holders);

	*holder = (struct holder){ 100, tid, name, "rebuild", "db.c", 70, true, false, share, 20 };
	return holder;
}

static void test_a_holder_is_named_before_a_waker(void **state)
{
	struct profile p = locked(2000, 1, 0.005);

	(void)state;
	*vec_push(&p.waits.items[0].wakers) =
		(struct waker){ 100, 101, "quick", "look_up", "db.c", 88, true, 0.8 };
	add_holder(&p.waits.items[0], "slow", 102, 0.97);
	analyze_profile(&p);
	assert_contains(p.verdict.text, "held by slow in rebuild (db.c:70)");
	assert_contains(p.findings.items[0].text, "causes 97% of the waiting, 20 ms at a time");
	expect_text(&p, "offcpu", "slow (tid 102) in rebuild");
	profile_free(&p);
}

static void test_a_small_known_holder_does_not_stand_for_an_unknown_one(void **state)
{
	struct profile p = locked(2000, 1, NAN);

	(void)state;
	add_holder(&p.waits.items[0], "quick", 102, 0.01);
	p.waits.items[0].holder_unknown = "readers hold it";
	analyze_profile(&p);
	assert_contains(p.verdict.text, "whose holder is unknown");
	assert_contains(p.findings.items[0].text, "readers hold it");
	profile_free(&p);
}

static void test_a_lock_that_is_held_across_a_sync_is_the_disks_fault(void **state)
{
	struct profile p = chained();

	(void)state;
	analyze_profile(&p);
	assert_string_equal(p.findings.items[0].id, "sync_per_request");
	assert_string_equal(p.findings.items[1].id, "lock_contention");
	assert_contains(p.verdict.text, "is for the disk: fdatasync on /x");
	assert_int_equal(p.capacity.wait, 2);
	profile_free(&p);
}

static void test_a_deadlock_comes_first_whatever_its_names_and_length(void **state)
{
	for (int length = 0; length < 7; length++) {
		struct profile p = locked(2000, 1, NAN);
		struct deadlock *deadlock = vec_push(&p.deadlocks);

		for (int i = 0; i < length; i++)
			*vec_push(&deadlock->threads) = (struct deadlocked_thread){
				.tid = i, .name = "\033[2J", .lock = i % 2 ? NULL : "\033[2J"
			};
		analyze_profile(&p);
		assert_string_equal(p.findings.items[0].id, "deadlock");
		assert_null(strchr(p.findings.items[0].text, '\033'));
		expect_text(&p, "offcpu", "Deadlock");
		profile_free(&p);
	}
	(void)state;
}

static void test_starvation_names_the_preemptors_outside_the_target(void **state)
{
	struct profile p = server(5000, 1, PHASE_RUNNABLE, 9);

	(void)state;
	*vec_push(&p.preemptors) = (struct preemptor){ 100, "server", true, 0.6 };
	*vec_push(&p.preemptors) = (struct preemptor){ 7, "hog", false, 0.4 };
	analyze_profile(&p);
	assert_contains(p.verdict.text, "holds them (hog, pid 7, 40%)");
	expect_text(&p, "offcpu", "hog (7) 40%");
	profile_free(&p);
}

static void test_a_stray_outsider_is_not_blamed_for_starvation(void **state)
{
	struct profile p = server(5000, 1, PHASE_RUNNABLE, 9);

	(void)state;
	*vec_push(&p.preemptors) = (struct preemptor){ 100, "server", true, 0.98 };
	*vec_push(&p.preemptors) = (struct preemptor){ 7, "cron", false, 0.02 };
	analyze_profile(&p);
	assert_contains(p.verdict.text, "its threads queue behind each other");
	assert_null(strstr(p.verdict.text, "cron"));
	assert_null(strstr(p.findings.items[0].text, "cron"));
	profile_free(&p);
}

static void test_offcpu_leaves_out_what_wall_has(void **state)
{
	struct profile p = chained();

	(void)state;
	add_wait(&p, WAIT_NETWORK, "", 1, 7000)->idle = true;
	p.processes.items[0].threads.items[0].time.runnable_s = 0.25;
	analyze_profile(&p);
	assert_int_equal(folded_us(&p, "offcpu"), 24000000);
	assert_int_equal(folded_us(&p, "wall"), 24000000 + 7000000 + 500000 + 250000);
	expect_text(&p, "offcpu", "7 s of waiting for work");
	expect_text(&p, "summary", "--view offcpu");
	profile_free(&p);
}

static void test_hostile_waits_stay_text(void **state)
{
	const char *name = "\033[2J\n\xff a name that is far too long for any column of the report";
	struct profile p = chained();
	struct slow_request *slow = vec_push(&p.requests.slowest);

	(void)state;
	*slow = (struct slow_request){ .at_s = 1e300, .response_ms = -1, .peer = name };
	vec_for_each(wait, &p.waits) {
		wait->object = wait->syscall = wait->function = wait->thread = name;
		wait->seconds = 1e300;
		wait->count = INT64_MAX;
	}
	analyze_profile(&p);
	expect_text(&p, "summary", "\\x1b[2J");
	expect_text(&p, "offcpu", "\\x1b[2J");
	expect_text(&p, "wall", "\\x1b[2J");
	assert_int_equal(folded_us(&p, "wall"), 500000);
	profile_free(&p);
}

static void test_a_wait_that_does_not_exist_is_refused(void **state)
{
	struct profile p = chained(), loaded = { 0 };
	struct error err;

	(void)state;
	analyze_profile(&p);

	AUTO_FREE char *good = rendered(&p, NULL, "json");

	p.waits.items[0].behind.wait = 3;

	AUTO_FREE char *bad = rendered(&p, NULL, "json");

	assert_int_equal(profile_parse("good", good, strlen(good), &loaded, &err), 0);
	assert_true(loaded.waits.items[2].behind.wait == NO_WAIT);
	profile_free(&loaded);
	assert_int_equal(profile_parse("bad", bad, strlen(bad), &loaded, &err), -1);
	assert_contains(err.text, "names a wait that does not exist");
	profile_free(&p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_tail_has_its_own_cause),
		cmocka_unit_test(test_a_wait_gets_no_more_than_its_reason_has),
		cmocka_unit_test(test_a_chain_ends_at_the_disk_even_in_a_cycle),
		cmocka_unit_test(test_a_chain_stops_at_a_holder_that_computes),
		cmocka_unit_test(test_a_nameless_lock_is_known_by_its_function),
		cmocka_unit_test(test_a_serial_resource_sets_the_ceiling),
		cmocka_unit_test(test_a_holder_is_named_before_a_waker),
		cmocka_unit_test(test_a_small_known_holder_does_not_stand_for_an_unknown_one),
		cmocka_unit_test(test_a_lock_that_is_held_across_a_sync_is_the_disks_fault),
		cmocka_unit_test(test_a_deadlock_comes_first_whatever_its_names_and_length),
		cmocka_unit_test(test_starvation_names_the_preemptors_outside_the_target),
		cmocka_unit_test(test_a_stray_outsider_is_not_blamed_for_starvation),
		cmocka_unit_test(test_offcpu_leaves_out_what_wall_has),
		cmocka_unit_test(test_hostile_waits_stay_text),
		cmocka_unit_test(test_a_wait_that_does_not_exist_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
