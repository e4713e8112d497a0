/* The command line of a child that profiles some processes. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cmocka.h>
#undef fail /* util/error.h has its own */

#include "collect/kernel/procfs.h"
#include "serve/job/arguments.h"

static void *linger(void *unused)
{
	sleep(60);
	return unused;
}

/* Returns once its main thread is a zombie, which has no memory. */
static pid_t child_without_main_thread(bool has_other_thread)
{
	pid_t pid = fork();
	pthread_t other;

	assert_true(pid >= 0);
	if (!pid && has_other_thread && !pthread_create(&other, NULL, linger, NULL))
		pthread_exit(NULL);
	if (!pid)
		_exit(0);
	if (!has_other_thread)
		waitid(P_PID, pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	while (procfs_number(pid, "status", "VmSize") >= 0)
		usleep(1000);
	return pid;
}

static void test_a_process_is_named_for_as_long_as_any_thread_lives(void **state)
{
	pid_t pids[] = { child_without_main_thread(false), child_without_main_thread(true) };
	AUTO_STRINGS string_list arguments = { 0 };
	AUTO_FREE char *living = xasprintf("--pid=%d", pids[1]);
	struct error err;
	int result = arguments_add_pids(&(pid_list){ pids, 2, 2 }, false, &arguments, &err);

	(void)state;
	kill(pids[1], SIGKILL);
	waitpid(pids[0], NULL, 0);
	waitpid(pids[1], NULL, 0);
	assert_int_equal(result, 0);
	assert_int_equal(arguments.len, 1);
	assert_string_equal(arguments.items[0], living);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_process_is_named_for_as_long_as_any_thread_lives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
