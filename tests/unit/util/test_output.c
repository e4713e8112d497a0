#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#undef fail /* util/error.h has its own */

#include "util/alloc.h"
#include "util/input.h"
#include "util/output.h"

static int enter_folder(void **state)
{
	char *folder = xstrdup("/tmp/perfbpf-output-XXXXXX");

	*state = folder;
	return mkdtemp(folder) ? chdir(folder) : -1;
}

/* Fails if anything unexpected was left behind. */
static int leave_folder(void **state)
{
	AUTO_FREE char *folder = *state;

	unlink("out");
	unlink("out.gz");
	unlink("link");
	return chdir("/") < 0 ? -1 : rmdir(folder);
}

static int write_text(FILE *out, const void *text)
{
	return fputs(text, out) == EOF ? -1 : 0;
}

static void assert_holds(const char *path, const char *text)
{
	struct error err;
	size_t size = 0;
	AUTO_FREE char *data = input_read(path, 1, &size, &err);

	assert_int_equal(size, strlen(text));
	assert_memory_equal(data, text, size);
}

static void test_checking_creates_nothing_and_finds_bad_paths(void **state)
{
	struct error err;

	(void)state;
	assert_int_equal(output_check("out", &err), 0);
	assert_int_equal(access("out", F_OK), -1);
	assert_int_equal(output_check("missing/out", &err), -1);
	assert_int_equal(output_check("missing/", &err), -1);
	assert_int_equal(output_check(".", &err), -1);
	assert_int_equal(symlink("nowhere", "link"), 0);
	assert_int_equal(output_check("link", &err), -1);
	assert_int_equal(err.kind, ERROR_USAGE);
}

static void test_a_failed_write_keeps_the_old_file(void **state)
{
	struct rlimit before, small;
	struct error err;
	int result;

	(void)state;
	assert_int_equal(output_write("out", write_text, "old", &err), 0);
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	small = (struct rlimit){ 4, before.rlim_max };
	setrlimit(RLIMIT_FSIZE, &small);
	result = output_write("out", write_text, "too long to fit", &err);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(result, -1);
	assert_non_null(strstr(err.text, "File too large"));
	assert_holds("out", "old");
}

static void test_a_replaced_file_keeps_its_mode_and_links_and_goes_to_the_sudo_user(void **state)
{
	struct error err;
	struct stat file;

	(void)state;
	assert_int_equal(output_write("out", write_text, "old", &err), 0);
	assert_int_equal(chmod("out", 0640), 0);
	assert_int_equal(symlink("out", "link"), 0);
	setenv("SUDO_UID", "1234", 1);
	setenv("SUDO_GID", "5678", 1);
	assert_int_equal(output_write("link", write_text, "new", &err), 0);
	assert_holds("out", "new");
	assert_int_equal(stat("out", &file), 0);
	assert_int_equal(file.st_mode & ACCESSPERMS, 0640);
	assert_int_equal(file.st_uid, geteuid() ? geteuid() : 1234);
	assert_int_equal(file.st_gid, geteuid() ? getegid() : 5678);
}

static void test_a_gz_name_is_gzipped(void **state)
{
	AUTO_FCLOSE FILE *file = NULL;
	struct error err;

	(void)state;
	assert_int_equal(output_write("out.gz", write_text, "text", &err), 0);
	file = must(fopen("out.gz", "r"));
	assert_int_equal(fgetc(file), 0x1f);
	assert_holds("out.gz", "text");
}

static void test_a_fifo_is_written_in_place(void **state)
{
	AUTO_CLOSE int reader = -1;
	char got[8] = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(mkfifo("out", 0600), 0);
	assert_int_equal(output_check("out", &err), 0);
	reader = open("out", O_RDONLY | O_NONBLOCK);
	assert_int_equal(output_write("out", write_text, "text", &err), 0);
	assert_int_equal(read(reader, got, sizeof(got)), 4);
	assert_string_equal(got, "text");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_FOLDER(test_checking_creates_nothing_and_finds_bad_paths),
		IN_FOLDER(test_a_failed_write_keeps_the_old_file),
		IN_FOLDER(test_a_replaced_file_keeps_its_mode_and_links_and_goes_to_the_sudo_user),
		IN_FOLDER(test_a_gz_name_is_gzipped),
		IN_FOLDER(test_a_fifo_is_written_in_place),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
