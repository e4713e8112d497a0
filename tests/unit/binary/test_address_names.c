#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "binary/symbolize/address_names.h"
#include "runtimes/perf_map/perf_map.h"
#include "util/alloc.h"

#include <cmocka.h> /* last: its fail() macro would clash with util/error.h */

#define ROUNDS 20
#define ADDRESSES 500
#define ENTRIES 8000 /* several chunks of a map */

typedef void resolver(int fd, struct address_name *names, size_t count);

static void resolve(resolver *read_names, FILE *file, struct address_name *names, size_t count)
{
	assert_int_equal(fseek(file, 0, SEEK_SET), 0);
	read_names(fileno(file), names, count);
	assert_int_equal(fclose(file), 0);
}

/* Frees the name. */
static void assert_name(struct address_name *name, const char *function, const char *file, int line)
{
	assert_string_equal(name->function ?: "(none)", function ?: "(none)");
	assert_string_equal(name->file ?: "(none)", file ?: "(none)");
	assert_int_equal(name->line, line);
	free(name->function);
	free(name->file);
}

static void assert_function(resolver *read_names, const char *text, uint64_t address,
			    const char *function)
{
	struct address_name name = { .address = address };
	FILE *file = must(tmpfile());

	fputs(text, file);
	resolve(read_names, file, &name, 1);
	assert_name(&name, function, NULL, 0);
}

static void test_labels_become_function_file_and_line(void **state)
{
	static const struct {
		const char *label, *function, *file;
		int line;
	} cases[] = {
		{ "JS:*work /app/a.js:12:3", "work", "/app/a.js", 12 },
		{ "JS:^work /app/a.js:12:3", "work", "/app/a.js", 12 },
		{ "JS:+work file:///app/a.mjs:12:3", "work", "/app/a.mjs", 12 },
		{ "LazyCompile:~work /app/a.js:12", "work", "/app/a.js", 12 },
		{ "Function:^get size /my app/a.js:1:2", "get size", "/my app/a.js", 1 },
		{ "JS:~set node:internal/util:116:8", "set", "node:internal/util", 116 },
		{ "JS:* /app/a.js:7:20", "(anonymous a.js:7)", "/app/a.js", 7 },
		{ "JS:*work /a:4000000000:7", "work", "/a:4000000000", 7 },
		{ "Builtin:ArrayMap", "Builtin:ArrayMap", NULL, 0 },
		{ "py::Shop.sell:/app/shop.py", "Shop.sell", "/app/shop.py", 0 },
		{ "long Foo.bar(int, java.lang.String[])", "Foo.bar", NULL, 0 },
		{ "void a.B$C.<init>()", "a.B$C.<init>", NULL, 0 },
		{ "StubRoutines (1)", "StubRoutines (1)", NULL, 0 },
		{ "I2C/C2I adapters(0xbb)", "I2C/C2I adapters(0xbb)", NULL, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct address_name name = { .address = 0x1000 };
		FILE *file = must(tmpfile());

		fprintf(file, "0x0000000000001000 0x10 %s\n", cases[i].label);
		resolve(perf_map_resolve, file, &name, 1);
		assert_name(&name, cases[i].function, cases[i].file, cases[i].line);
	}
}

static void test_only_a_valid_entry_that_covers_the_address_names_it(void **state)
{
	const char *map = "10 10 old\n18 4 new\n10 0 empty\n10 10\n10 -1 negative\n"
			  "10000000000000010 10 too wide\nffffffffffffffff 100 wraps\n";

	(void)state;
	assert_function(perf_map_resolve, map, 0xf, NULL);
	assert_function(perf_map_resolve, map, 0x10, "old");
	assert_function(perf_map_resolve, map, 0x1b, "new");
	assert_function(perf_map_resolve, map, 0x1c, "old");
	assert_function(perf_map_resolve, map, 0x20, NULL);
}

static void test_a_huge_map_gives_its_newest_entries_and_cuts_long_lines(void **state)
{
	struct address_name names[] = { { .address = 0x10 }, { .address = 0x20 } };
	FILE *file = must(tmpfile());

	(void)state;
	fputs("10 1 oldest\n", file);
	assert_int_equal(fseeko(file, 1LL << 40, SEEK_SET), 0);
	fprintf(file, "\n20 1 %0200000d\n", 0);
	resolve(perf_map_resolve, file, names, ARRAY_LEN(names));
	assert_null(names[0].function);
	assert_in_range(strlen(must(names[1].function)), 500, 1024);
	free(names[1].function);
}

static void test_kernel_names_are_those_of_functions(void **state)
{
	const char *symbols = "1000 T first\n1000 T _stext\n1100 T __pfx_read\n1110 T read\n"
			      "1200 t copy.isra.0.cold\n1300 D data\n1400 W weak\n1500 T _etext\n"
			      "9000 t nft_do_chain\t[nf_tables]\n8000 t bpf_prog_1_f\t[bpf]\n";
	static const struct {
		uint64_t address;
		const char *function;
	} cases[] = {
		{ 0xfff, NULL },    { 0x1000, "first" },	{ 0x1108, "read" },
		{ 0x1210, "copy" }, { 0x1310, NULL },		{ 0x1410, "weak" },
		{ 0x1510, NULL },   { 0x8010, "bpf_prog_1_f" }, { 0x9010, "nft_do_chain" },
		{ 0x900000, NULL },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		assert_function(kernel_symbols_resolve, symbols, cases[i].address,
				cases[i].function);
	assert_function(kernel_symbols_resolve, "0000000000000000 T hidden\n", 0x10, NULL);
}

/* Random entries in random order, against a search of every entry for every address. */
static void check_random_file(bool is_kernel, unsigned int seed)
{
	struct address_name names[ADDRESSES] = { 0 };
	unsigned int winners[ADDRESSES] = { 0 }, starts[ADDRESSES] = { 0 };
	FILE *file = must(tmpfile());

	for (size_t i = 0; i < ADDRESSES; i++)
		names[i].address = (i ? names[i - 1].address : 0) + rand_r(&seed) % 200;
	for (unsigned int entry = 1; entry <= ENTRIES; entry++) {
		unsigned int start = 1 + rand_r(&seed) % 50000, size = rand_r(&seed) % 30;

		if (is_kernel)
			fprintf(file, "%016x t f%u\n", start, entry);
		else
			fprintf(file, "%016x %x f%u\n", start, size, entry);
		for (size_t i = 0; i < ADDRESSES; i++) {
			if (names[i].address < start ||
			    (is_kernel ? start <= starts[i] : names[i].address - start >= size))
				continue;
			winners[i] = entry;
			starts[i] = start;
		}
	}
	resolve(is_kernel ? kernel_symbols_resolve : perf_map_resolve, file, names, ADDRESSES);
	for (size_t i = 0; i < ADDRESSES; i++) {
		AUTO_FREE char *expected = winners[i] ? xasprintf("f%u", winners[i]) : NULL;

		assert_name(&names[i], expected, NULL, 0);
	}
}

static void test_the_last_entry_that_covers_an_address_wins(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++)
		check_random_file(false, seed);
}

static void test_the_nearest_kernel_symbol_wins_in_any_order(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++)
		check_random_file(true, seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_labels_become_function_file_and_line),
		cmocka_unit_test(test_only_a_valid_entry_that_covers_the_address_names_it),
		cmocka_unit_test(test_a_huge_map_gives_its_newest_entries_and_cuts_long_lines),
		cmocka_unit_test(test_kernel_names_are_those_of_functions),
		cmocka_unit_test(test_the_last_entry_that_covers_an_address_wins),
		cmocka_unit_test(test_the_nearest_kernel_symbol_wins_in_any_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
