#include <dlfcn.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "binary/elf/range_index.h"
#include "binary/elf/regular_file.h"
#include "binary/symbolize/demangle.h"
#include "binary/symbolize/names.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#include <cmocka.h>

static void test_symbols_read_as_their_source(void **state)
{
	static const char *const cases[][2] = {
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "parse.constprop.0.isra.0.cold", "parse" },
		{ "main.partition", "main.partition" },
		{ "_ZN4shop4Cart3addEm.part.0", "shop::Cart::add" },
		{ "_ZN4shop8checkout17h0123456789abcdefE.llvm.42", "shop::checkout" },
		{ "_RNvCs1234_4shop8checkout", "shop::checkout" },
		{ "_RNvCs1FG2345678_4shop8checkout", "shop::checkout" },
		{ "_RNvC1a1bIC1cFGzzzzzzzzzz_EuE", "_RNvC1a1bIC1cFGzzzzzzzzzz_EuE" },
		{ "_Z", "_Z" },
		{ "", "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO_FREE char *name = demangle(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

/* Each template argument is a pair of the one before it. */
static void test_a_name_that_doubles_thirty_times_is_cut(void **state)
{
	char symbol[512] = "_Z1fI1PIiiE";
	AUTO_FREE char *name = NULL;
	size_t length = strlen(symbol);

	(void)state;
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTU"; *id; id++)
		length += sprintf(symbol + length, "S0_IS%c_S%c_E", *id, *id);
	sprintf(symbol + length, "Evv");
	name = demangle(symbol);
	assert_int_equal(strlen(name), NAME_LIMIT_BYTES + strlen("..."));
	assert_memory_equal(name, "f<P<int, int>", strlen("f<P<int, int>"));
}

static void test_range_index_agrees_with_a_plain_search(void **state)
{
	uint64_t starts[100], ends[100];
	range_index index = { 0 };

	(void)state;
	srandom(1);
	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		starts[i] = random() % 2000;
		ends[i] = starts[i] + random() % 60;
		range_index_add(&index, starts[i], ends[i], i);
	}
	range_index_sort(&index);
	for (uint64_t address = 0; address < 2100; address++) {
		size_t expected = SIZE_MAX, found = SIZE_MAX;

		for (size_t i = 0; i < ARRAY_LEN(starts); i++)
			if (starts[i] <= address && address < ends[i])
				expected = i;
		assert_int_equal(range_index_find(&index, address, &found), expected != SIZE_MAX);
		assert_int_equal(found, expected);
	}
	vec_free(&index);
}

static void test_libc_functions_have_their_public_names(void **state)
{
	static const char *const names[] = { "write", "malloc", "free", "fdatasync", "open" };
	void *libc = dlopen("libc.so.6", RTLD_LAZY);
	struct source_frame frames[MAX_INLINE_DEPTH];
	struct module *module;
	Dl_info info;

	(void)state;
	assert_true(dladdr(dlsym(libc, "write"), &info));
	module = module_create(info.dli_fname,
			       elf_file_adopt(regular_file_open(info.dli_fname), "libc"), -1,
			       &runtime_hooks);
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		uint64_t address = (char *)dlsym(libc, names[i]) - (char *)info.dli_fbase;
		size_t count = module_names(module, address, frames);

		assert_in_range(count, 1, MAX_INLINE_DEPTH);
		assert_string_equal(frames[count - 1].function, names[i]);
		assert_true(frames[count - 1].line > 0);
	}
	assert_int_equal(module_names(module, 1, frames), 0);
	assert_int_equal(module_names(module, UINT32_MAX, frames), 0);
	module_free(module);
	dlclose(libc);
}

static void test_a_stub_is_named_after_its_callee(void **state)
{
	struct elf_file *file = elf_file_adopt(regular_file_open("/proc/self/exe"), "self");
	struct module *module = module_create("self", file, -1, &runtime_hooks);
	struct source_frame frames[MAX_INLINE_DEPTH];
	bool found = false;
	GElf_Shdr stubs;

	(void)state;
	assert_true(elf_file_section_named(file, ".plt.sec", &stubs) ||
		    elf_file_section_named(file, ".plt", &stubs));
	for (uint64_t at = 0; at < stubs.sh_size; at++)
		found |= module_names(module, stubs.sh_addr + at, frames) == 1 &&
			 strcmp(frames[0].function, "dladdr@plt") == 0;
	assert_int_equal(found, file->header.e_machine == EM_X86_64);
	module_free(module);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_symbols_read_as_their_source),
		cmocka_unit_test(test_a_name_that_doubles_thirty_times_is_cut),
		cmocka_unit_test(test_range_index_agrees_with_a_plain_search),
		cmocka_unit_test(test_libc_functions_have_their_public_names),
		cmocka_unit_test(test_a_stub_is_named_after_its_callee),
	};

	unsetenv("DEBUGINFOD_URLS");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
