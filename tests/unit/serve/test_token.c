/* The file of --token-file, the header that is held to it, and where no token is needed. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <cmocka.h>
#undef fail /* util/error.h has its own */

#include "serve/http/address.h"
#include "serve/http/token.h"
#include "util/alloc.h"

#define BYTES(text) text, sizeof(text) - 1

static int open_saved(struct token *token, const char *data, size_t size, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("token", 0);
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	assert_int_equal(write(fd, data, size), size);
	return token_open(token, path, err);
}

static void test_a_file_is_read_however_it_was_saved(void **state)
{
	static const struct {
		const char *data;
		size_t size;
	} files[] = {
		{ BYTES("s3+/=") },
		{ BYTES("s3+/=\n") },
		{ BYTES("s3+/= \r\n") },
		{ BYTES("\n\n\ts3+/=\r\r") },
		{ BYTES("\ufeffs3+/=\u00a0\u200b\n") },
		{ BYTES("\xff\xfes\0003\0+\0/\0=\0\r\0\n\0") },
	};
	struct token token;
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		assert_int_equal(open_saved(&token, files[i].data, files[i].size, &err), 0);
		assert_string_equal(token.text, "s3+/=");
		token_close(&token);
	}
}

static void test_a_file_without_one_token_is_refused_and_not_quoted(void **state)
{
	static const struct {
		const char *data;
		size_t size;
		const char *cause;
	} files[] = {
		{ BYTES(""), "is empty" },
		{ BYTES("\ufeff \r\n"), "is empty" },
		{ BYTES("# ours\nsecret\n"), "more than one line" },
		{ BYTES("Bearer secret\n"), "the word Bearer" },
		{ BYTES("token: secret\n"), "more than one word" },
		{ BYTES("\u201csecret\u201d"), "printable ASCII" },
		{ BYTES("secret\0more"), "not text" },
	};
	struct token token;
	struct error err;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		assert_int_equal(open_saved(&token, files[i].data, files[i].size, &err), -1);
		assert_non_null(strstr(err.text, files[i].cause));
		assert_null(strstr(err.text, "secret"));
		assert_false(token_accepts(&token, "Bearer "));
	}
}

static void test_only_the_whole_token_is_accepted(void **state)
{
	const char *right[] = { "Bearer abc", "bearer   abc ", "Bearer \ufeffabc" };
	const char *wrong[] = { NULL,
				"",
				"Bearer",
				"Bearer ",
				"Bearer ab",
				"Bearer abca",
				"Bearer abcabc",
				"Bearer ABC",
				"Bearer xbc",
				"Bearer abx",
				"Basic abc",
				"abc" };
	const struct token token = { .text = "abc" };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(right); i++)
		assert_true(token_accepts(&token, right[i]));
	for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
		assert_false(token_accepts(&token, wrong[i]));
}

static void test_a_pipe_is_read_once(void **state)
{
	struct token token;
	struct error err;
	int ends[2];

	(void)state;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], BYTES("abc\n")), 4);
	close(ends[1]);

	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", ends[0]);

	assert_int_equal(token_open(&token, path, &err), 0);
	assert_int_equal(token_refresh(&token, &err), 0);
	assert_true(token_accepts(&token, "Bearer abc"));
	token_close(&token);
	close(ends[0]);
}

static bool is_loopback(const char *text)
{
	union address address;
	struct error err;

	assert_int_equal(address_parse(text, &address, &err), 0);
	return address_is_loopback(&address);
}

static void test_loopback_is_known_in_each_spelling(void **state)
{
	const char *local[] = { ":1", "127.8.0.1:1", "[::1]:1", "[::ffff:127.0.0.1]:1" };
	const char *open[] = { "0.0.0.0:1", "[::]:1", "192.0.2.127:1", "[::ffff:192.0.2.1]:1" };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(local); i++) {
		assert_true(is_loopback(local[i]));
		assert_false(is_loopback(open[i]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_file_is_read_however_it_was_saved),
		cmocka_unit_test(test_a_file_without_one_token_is_refused_and_not_quoted),
		cmocka_unit_test(test_only_the_whole_token_is_accepted),
		cmocka_unit_test(test_a_pipe_is_read_once),
		cmocka_unit_test(test_loopback_is_known_in_each_spelling),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
