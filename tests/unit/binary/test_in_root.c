/* Paths below a root, resolved by the kernel, and where a filter denies openat2() as systemd's
 * does. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <seccomp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cmocka.h>

#include "binary/elf/in_root.h"
#include "util/alloc.h"

static char folder[] = "/tmp/perfbpf-test-XXXXXX";
static int root;

static int make_root(void **state)
{
	static const char *const links[][2] = {
		{ "lib", "usr/lib" },	{ "usr/lib/absolute", "/lib/a.so" },
		{ "up", "../../usr" },	{ "usr/lib/relative", "../lib/./a.so" },
		{ "circle", "circle" }, { "outside", "/proc/self/exe" },
	};

	(void)state;
	root = open(must(mkdtemp(folder)), O_PATH);
	if (mkdirat(root, "usr", 0700) || mkdirat(root, "usr/lib", 0700) ||
	    mknodat(root, "usr/lib/a.so", S_IFREG | 0600, 0))
		return -1;
	for (size_t i = 0; i < ARRAY_LEN(links); i++)
		if (symlinkat(links[i][1], root, links[i][0]))
			return -1;
	return 0;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static int remove_root(void **state)
{
	(void)state;
	return nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

static void test_links_are_followed_but_never_out_of_the_root(void **state)
{
	const char *paths[] = { "/usr//lib/a.so", "lib/a.so",	      "/lib/absolute",
				"/lib/relative",  "/up/lib/absolute", "/../lib/../lib/a.so" };
	struct stat wanted, got;
	int lowest_free = dup(root);

	(void)state;
	close(lowest_free);
	assert_int_equal(fstatat(root, "usr/lib/a.so", &wanted, 0), 0);
	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		AUTO_CLOSE int fd = path_open_in_root(root, paths[i]);

		assert_int_equal(fstat(fd, &got), 0);
		assert_int_equal(got.st_ino, wanted.st_ino);
	}
	assert_int_equal(path_open_in_root(root, "/outside"), -ENOENT);
	assert_int_equal(path_open_in_root(root, "/../../proc/self/exe"), -ENOENT);
	assert_int_equal(path_open_in_root(root, "/circle"), -ELOOP);
	assert_int_equal(path_open_in_root(root, "/lib/a.so/more"), -ENOTDIR);
	assert_int_equal(fcntl(lowest_free, F_GETFD), -1);
}

static void test_the_same_holds_without_openat2(void **state)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	assert_int_equal(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), 0), 0);
	assert_int_equal(seccomp_load(filter), 0);
	seccomp_release(filter);
	test_links_are_followed_but_never_out_of_the_root(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_links_are_followed_but_never_out_of_the_root),
		cmocka_unit_test(test_the_same_holds_without_openat2),
	};

	return cmocka_run_group_tests(tests, make_root, remove_root);
}
