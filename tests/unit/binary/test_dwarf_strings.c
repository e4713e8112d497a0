#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "binary/debuginfo/file.h"
#include "binary/elf/regular_file.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#include <cmocka.h>

#define SAMPLES "tests/fuzz/seeds/names/"
#define SAMPLE_LIMIT_BYTES (1 << 20)

struct outcome {
	size_t whole, refused;
};

static struct module *module_of(int fd)
{
	return module_create("sample", elf_file_adopt(fd, "sample"), -1, &runtime_hooks);
}

static struct module *cut_copy(const struct elf_file *file, Elf_Scn *section, uint64_t size)
{
	off_t start = 0,
	      size_at = (off_t)(file->header.e_shoff + elf_ndxscn(section) * sizeof(Elf64_Shdr) +
				offsetof(Elf64_Shdr, sh_size));
	int fd = memfd_create("sample", 0);

	assert_true(sendfile(fd, file->fd, &start, SAMPLE_LIMIT_BYTES) > 0);
	assert_int_equal(pwrite(fd, &size, sizeof(size), size_at), sizeof(size));
	return module_of(fd);
}

static void compare_entry(Dwarf_Die *entry, struct module *cut, struct outcome *outcome)
{
	static const unsigned int names[] = { DW_AT_name, DW_AT_linkage_name, DW_AT_comp_dir };
	Dwarf_Attribute attribute;
	Dwarf_Die twin;

	if (!dwarf_offdie(module_dwarf(cut), dwarf_dieoffset(entry), &twin))
		return;
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const char *truth = dwarf_formstring(dwarf_attr(entry, names[i], &attribute));
		const char *text = dwarf_strings_text(module_dwarf_strings(cut),
						      dwarf_attr(&twin, names[i], &attribute));

		if (text)
			assert_string_equal(text, truth);
		outcome->whole += text != NULL;
		outcome->refused += truth && !text;
	}
}

/* The first unit's own entry, and those right under it. */
static struct outcome compare(struct module *sample, struct module *cut)
{
	struct outcome outcome = { 0 };
	Dwarf_Die root, entry;
	Dwarf_CU *unit;

	assert_int_equal(
		dwarf_get_units(module_dwarf(sample), NULL, &unit, NULL, NULL, &root, NULL), 0);
	compare_entry(&root, cut, &outcome);
	for (int end = dwarf_child(&root, &entry); !end; end = dwarf_siblingof(&entry, &entry))
		compare_entry(&entry, cut, &outcome);
	return outcome;
}

static void test_a_section_cut_anywhere_gives_whole_strings_or_none(void **state)
{
	static const char *const cases[][2] = {
		{ SAMPLES "dwarf4", ".debug_str" },
		{ SAMPLES "dwarf4", ".debug_info" },
		{ SAMPLES "dwarf5", ".debug_str" },
		{ SAMPLES "dwarf5", ".debug_line_str" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct module *sample = module_of(regular_file_open(cases[i][0]));
		struct outcome uncut = compare(sample, sample);
		GElf_Shdr header;
		Elf_Scn *section = elf_file_find_section(sample->file, cases[i][1], &header);
		size_t refused = 0;

		assert_non_null(section);
		assert_true(uncut.whole > 0);
		assert_int_equal(uncut.refused, 0);
		for (uint64_t size = 1; size < header.sh_size; size++) {
			struct module *cut = cut_copy(sample->file, section, size);

			refused += compare(sample, cut).refused;
			module_free(cut);
		}
		assert_true(refused > 0);
		module_free(sample);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_section_cut_anywhere_gives_whole_strings_or_none),
	};

	unsetenv("DEBUGINFOD_URLS");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
