/* The reading of limits, on this very process. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "collect/signals/limits/usage.h"

#define ROUNDS 50
#define NO_SUCH_PID 99999999

static void set_soft_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	assert_int_equal(getrlimit(resource, &limit), 0);
	limit.rlim_cur = value;
	assert_int_equal(setrlimit(resource, &limit), 0);
}

static void test_any_limit_that_is_set_is_read_back(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		rlim_t fds = 100 + rand_r(&seed) % 900;
		rlim_t stack_bytes = (1 << 20) + rand_r(&seed) % (7 << 20);

		set_soft_limit(RLIMIT_NOFILE, fds);
		set_soft_limit(RLIMIT_STACK, stack_bytes);
		assert_int_equal(rlimits_of(getpid()).fds, fds);
		assert_int_equal(rlimits_of(getpid()).stack_bytes, stack_bytes);
	}
}

static void test_the_closest_reading_is_kept(void **state)
{
	struct limits_reader reader = { 0 };
	struct limits closest = { 0 }, now = { 0 };
	const pid_t pids[] = { NO_SUCH_PID, getpid() };
	int fds[40];

	(void)state;
	set_soft_limit(RLIMIT_NOFILE, 200);
	for (int i = 0; i < 40; i++)
		fds[i] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	limits_read(&reader, pids, 2, &closest);
	for (int i = 0; i < 40; i++)
		close(fds[i]);
	limits_read(&reader, pids, 2, &closest);
	limits_read(&reader, pids, 2, &now);
	assert_int_equal(closest.fds.used - now.fds.used, 40);
	assert_int_equal(closest.fds.limit, 200);
	limits_reader_free(&reader);
}

static void test_a_process_that_is_gone_has_no_reading(void **state)
{
	struct limits_reader reader = { 0 };
	struct limits limits = { 0 };

	(void)state;
	limits_read(&reader, &(pid_t){ NO_SUCH_PID }, 1, &limits);
	assert_true(limits.fds.limit == 0 && limits.tasks.limit == 0);
	assert_true(limits.machine_memory.limit > limits.machine_memory.used);
	limits_reader_free(&reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_limit_that_is_set_is_read_back),
		cmocka_unit_test(test_the_closest_reading_is_kept),
		cmocka_unit_test(test_a_process_that_is_gone_has_no_reading),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
