/* Looking for a target's cgroup, which serve does ten times a second for as long as it waits. */
#include <malloc.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>
#undef fail /* util/error.h has its own */

#include "collect/cgroups/search.h"

#define LOOKS 50
#define SMALLEST_BLOCK_BYTES 32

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
		bool was_flat = false;

		/* Blocks in the allocator's caches count as used, until those are full. */
		for (int round = 0; round < 10 && !was_flat; round++) {
			size_t after = look_often(&targets[i], i == 0);

			was_flat = after < before + LOOKS * SMALLEST_BLOCK_BYTES / 2;
			before = after;
		}
		assert_true(was_flat);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_look_leaves_nothing_behind),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
