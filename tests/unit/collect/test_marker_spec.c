#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "collect/kernel/syscalls.h"
#include "collect/probes/marker_spec.h"
#include "util/alloc.h"

#include <cmocka.h> /* last: its fail() macro would clash with util/error.h */

#define ROUNDS 20000

static struct marker_spec parsed(const char *text)
{
	struct marker_spec spec;
	struct error err;

	assert_int_equal(marker_spec_parse(text, &spec, &err), 0);
	return spec;
}

static void assert_refused(const char *text)
{
	struct marker_spec spec;
	struct error err;

	assert_int_equal(marker_spec_parse(text, &spec, &err), -1);
	assert_int_equal(err.kind, ERROR_USAGE);
	assert_null(strchr(err.text, '\n'));
}

static void test_paths_may_hold_colons_and_go_names_slashes(void **state)
{
	struct marker_spec spec = parsed("uprobe:/a:b/c:net/http.(*conn).serve");

	(void)state;
	assert_string_equal(spec.file, "/a:b/c");
	assert_string_equal(spec.name, "net/http.(*conn).serve");
	marker_spec_free(&spec);
	spec = parsed("usdt:postgresql:query__start,query__done");
	assert_null(spec.file);
	assert_string_equal(spec.provider, "postgresql");
	assert_string_equal(spec.start, "query__start");
	assert_string_equal(spec.done, "query__done");
	marker_spec_free(&spec);
}

static void test_malformed_text_is_refused(void **state)
{
	static const char *const texts[] = {
		"",
		"uprobe",
		"uprobe:",
		"uprobe::f",
		"uprobe:a:",
		"uprobe:ns::f",
		"uprobe:a\nb",
		"usdt:a,b",
		"usdt:p:a",
		"usdt:p:a,",
		"usdt:p:,b",
		"usdt:p:a,a",
		"usdt:p:a,b,c",
		"usdt::a,b",
		"syscall:",
		"kprobe:f",
	};
	AUTO_FREE char *too_long = xasprintf("uprobe:%*s", MARKER_SPEC_LIMIT_BYTES, "f");

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		assert_refused(texts[i]);
	assert_refused(too_long);
}

static char *spelled(const struct marker_spec *spec)
{
	AUTO_FREE char *head = xasprintf("%s:%s%s", request_source_names[spec->source],
					 spec->file ? spec->file : "", spec->file ? ":" : "");

	if (spec->source == SOURCE_USDT)
		return xasprintf("%s%s:%s,%s", head, spec->provider, spec->start, spec->done);
	return xasprintf("%s%s", head, spec->name);
}

static void test_accepted_text_can_be_spelled_again_from_its_parts(void **state)
{
	static const char alphabet[] = "abc/::,";
	int accepted[SOURCE_SYSCALL - SOURCE_UPROBE + 1] = { 0 };
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		size_t source = round % ARRAY_LEN(accepted);
		struct marker_spec spec;
		struct error err;
		char rest[12] = "";

		for (int i = rand_r(&seed) % sizeof(rest); i-- > 0;)
			rest[i] = alphabet[rand_r(&seed) % strlen(alphabet)];

		AUTO_FREE char *text =
			xasprintf("%s:%s", request_source_names[SOURCE_UPROBE + source], rest);

		if (marker_spec_parse(text, &spec, &err))
			continue;

		AUTO_FREE char *again = spelled(&spec);

		assert_string_equal(again, text);
		accepted[source]++;
		marker_spec_free(&spec);
	}
	for (size_t i = 0; i < ARRAY_LEN(accepted); i++)
		assert_in_range(accepted[i], 50, ROUNDS / ARRAY_LEN(accepted) - 50);
}

static void test_each_syscall_table_has_its_own_numbers(void **state)
{
	char name[32];

	(void)state;
	assert_int_equal(syscall_number("getppid", true), 64); /* on i386 and on arm */
	assert_int_not_equal(syscall_number("getppid", false), 64);
	assert_string_equal(
		slot_name(SYSCALL_NUMBERS + syscall_number("accept4", true), name, sizeof(name)),
		"accept4");
	assert_int_equal(syscall_number("absent", false), -1);
	assert_string_equal(slot_name(9999, name, sizeof(name)), "unknown");
	assert_string_equal(slot_name(-101, name, sizeof(name)), "unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_paths_may_hold_colons_and_go_names_slashes),
		cmocka_unit_test(test_malformed_text_is_refused),
		cmocka_unit_test(test_accepted_text_can_be_spelled_again_from_its_parts),
		cmocka_unit_test(test_each_syscall_table_has_its_own_numbers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
