/* Looking for a target's cgroup, which serve does ten times a second for as long as it waits. */
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <unistd.h>
#include <cmocka.h>
#undef fail /* util/error.h has its own */

#include "collect/cgroups/search.h"

#define LOOKS 10
#define SMALLEST_BLOCK_BYTES 32
#define NO_CACHE "glibc.malloc.tcache_count=0" /* whose blocks would count as in use */

/* Returns the bytes that are in use afterwards. */
static size_t look_often(const struct target_settings *settings, bool is_there)
{
	for (int i = 0; i < LOOKS; i++) {
		struct cgroup_target found;
		struct error err;

		assert_int_equal(cgroup_target_find(settings, &found, &err), is_there ? 0 : -1);
		assert_int_equal(found.absent, !is_there);
		cgroup_target_free(&found);
	}
	return mallinfo2().uordblks;
}

static void test_a_look_leaves_nothing_behind(void **state)
{
	const struct target_settings targets[] = { { .cgroup = "/" },
						   { .cgroup = "/no-such-name" },
						   { .unit = "no-such-name" },
						   { .container = "no-such-name" } };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(targets); i++) {
		size_t before = look_often(&targets[i], i == 0);

		assert_true(look_often(&targets[i], i == 0) <
			    before + (size_t)LOOKS * SMALLEST_BLOCK_BYTES);
	}
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_look_leaves_nothing_behind),
	};

	if (argc && !text_is(getenv("GLIBC_TUNABLES"), NO_CACHE)) {
		setenv("GLIBC_TUNABLES", NO_CACHE, true);
		return execv("/proc/self/exe", argv);
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
