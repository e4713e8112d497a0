#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* util/error.h has its own */

#include "cli/signals.h"

static void test_a_signal_ends_a_wait_that_begins_after_it(void **state)
{
	struct pollfd caught = { .fd = signals_open_fd(), .events = POLLIN };

	(void)state;
	signals_catch(0);
	raise(SIGUSR1);
	assert_int_equal(poll(&caught, 1, 0), 0);
	raise(SIGINT);
	assert_int_equal(poll(&caught, 1, 0), 1);
	assert_true(signals_caught());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_signal_ends_a_wait_that_begins_after_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
