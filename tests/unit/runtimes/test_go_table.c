/* The truth is what the runtime of the workload gotable.go says about itself. */
#include <fcntl.h>
#include <libgen.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "binary/module.h"
#include "runtimes/go/layout.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#include <cmocka.h> /* last: its fail() macro would clash with util/error.h */

#define ROUNDS 100

struct fact {
	char kind[16], function[512], file[512];
	unsigned long address;
	int number;
};

static char *workload(const char *name)
{
	AUTO_FREE char *self = must(realpath("/proc/self/exe", NULL));

	return xasprintf("%s/../../workloads/%s", dirname(self), name);
}

static FILE *facts_of(const char *name)
{
	AUTO_FREE char *path = workload(name);
	FILE *facts = must(tmpfile());
	pid_t child = fork();
	int status;

	if (child == 0) {
		dup2(fileno(facts), STDOUT_FILENO);
		execl(path, path, NULL);
		_exit(127);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	fseek(facts, 0, SEEK_SET);
	return facts;
}

static bool next_fact(FILE *facts, struct fact *fact)
{
	char address[32], number[32];

	if (fscanf(facts, "%15s %31s %31s %511[^\t] %511[^\n]", fact->kind, address, number,
		   fact->function, fact->file) != 5)
		return false;
	fact->address = strtoul(address, NULL, 16);
	fact->number = (int)strtol(number, NULL, 10);
	return true;
}

static int copy_of(const char *name)
{
	AUTO_FREE char *path = workload(name);
	AUTO_CLOSE int from = open(path, O_RDONLY);
	int fd = memfd_create(name, 0);

	assert_true(sendfile(fd, from, NULL, INT32_MAX) > 0);
	return fd;
}

static struct module *module_of(int fd)
{
	return module_create("program", must(elf_file_adopt(fd, "program")), -1, &runtime_hooks);
}

static void assert_frame(const struct source_frame *frame, const struct fact *fact)
{
	/* The runtime shortens the type arguments of generic functions. */
	if (strstr(fact->function, "[...]"))
		assert_memory_equal(frame->function, fact->function, strcspn(fact->function, "["));
	else
		assert_string_equal(frame->function, fact->function);
	assert_non_null(frame->file);
	assert_string_equal(frame->file, fact->file);
	assert_int_equal(frame->line, fact->number);
}

static void assert_agrees_with_runtime(const char *name, int fd)
{
	struct module *module = module_of(fd);
	struct code_table *table = module_code_table(module);
	size_t facts_seen = 0, inlined = 0, switching = 0;
	struct source_frame frames[MAX_INLINE_DEPTH];
	AUTO_FCLOSE FILE *facts = facts_of(name);
	struct table_frame frame;
	struct fact fact;

	assert_non_null(table);
	assert_ptr_equal(module_code_table(module), table);
	for (; next_fact(facts, &fact); facts_seen++) {
		size_t count = table->names(table, fact.address, frames);
		bool has_frame = table->frame(table, fact.address, &frame);

		assert_true(count > 0);
		if (strcmp(fact.kind, "inlined") == 0) {
			assert_int_equal(count, 3);
			assert_frame(&frames[inlined++], &fact);
		} else if (strcmp(fact.kind, "entry") == 0) {
			assert_true(has_frame && frame.is_entry);
		} else if (strcmp(fact.kind, "frame") == 0) {
			bool call_pushes = module->file->header.e_machine == EM_X86_64;

			assert_true(has_frame && !frame.is_entry && !frame.switches_stack);
			assert_int_equal(frame.size + (call_pushes ? 8 : 0), fact.number);
		} else {
			assert_frame(&frames[0], &fact);
			if (strcmp(fact.function, "runtime.mcall") == 0)
				switching += has_frame && frame.switches_stack;
		}
	}
	assert_true(facts_seen > 10000 && inlined == 3 && switching > 0);
	assert_int_equal(table->names(table, 0, frames), 0);
	assert_false(table->frame(table, UINT64_MAX, &frame));
	module_free(module);
}

static void test_every_way_of_linking_agrees_with_the_runtime(void **state)
{
	static const char *const names[] = { "gotable", "gotable_stripped", "gotable_pie",
					     "gotable_external", "gotable_external_pie" };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		assert_agrees_with_runtime(names[i], copy_of(names[i]));
}

static void test_section_headers_are_not_needed(void **state)
{
	int fd = copy_of("gotable");
	Elf64_Ehdr header;

	(void)state;
	assert_int_equal(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	assert_int_equal(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
	assert_agrees_with_runtime("gotable", fd);
}

/* As LLVM's linker leaves them. */
static void test_pointers_may_be_in_relocations_only(void **state)
{
	int fd = copy_of("gotable_external_pie");
	struct elf_file *file = must(elf_file_adopt(dup(fd), "program"));
	GElf_Shdr header;
	const Elf_Data *data = must(elf_file_section_named(file, ".rela.dyn", &header));
	const Elf64_Rela *relocations = data->d_buf;
	uint64_t offset, zero = 0, cleared = 0;

	(void)state;
	for (size_t i = 0; i < data->d_size / sizeof(*relocations); i++)
		if (elf_file_offset(file, relocations[i].r_offset, sizeof(zero), PF_W, &offset))
			cleared += pwrite(fd, &zero, sizeof(zero), (off_t)offset) > 0;
	elf_file_close(file);
	assert_true(cleared > 1000);
	assert_agrees_with_runtime("gotable_external_pie", fd);
}

static void test_other_modules_have_no_table(void **state)
{
	struct module *modules[] = { module_of(open("/proc/self/exe", O_RDONLY)),
				     module_create("gone", NULL, -1, &runtime_hooks) };

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(modules); i++) {
		assert_null(module_code_table(modules[i]));
		assert_null(module_code_table(modules[i]));
		module_free(modules[i]);
	}
}

static size_t count_sound_answers(struct code_table *table, uint64_t text, unsigned int *seed)
{
	struct source_frame frames[MAX_INLINE_DEPTH];
	size_t answers = 0;

	for (int i = 0; table && i < 200; i++) {
		size_t count = table->names(table, text + rand_r(seed) % 400000, frames);

		assert_true(count <= MAX_INLINE_DEPTH);
		answers += count > 0;
		while (count--) {
			assert_true(strlen(frames[count].function) > 0);
			assert_true(frames[count].file ? frames[count].line >= 0
						       : frames[count].line == 0);
		}
	}
	return answers;
}

static void test_a_decaying_table_gives_whole_frames_or_none(void **state)
{
	struct module *intact = module_of(copy_of("gotable_stripped"));
	int fd = intact->file->fd;
	struct go_layout layout;
	unsigned int seed = 1;
	size_t answers = 0;

	(void)state;
	assert_true(go_layout_find(intact->file, &layout));
	for (int round = 0; round < ROUNDS; round++) {
		struct module *module = module_of(dup(fd));

		for (int i = 0; i < 300; i++) {
			uint64_t at = layout.parts[0] +
				      rand_r(&seed) % (layout.parts[GO_PARTS] - layout.parts[0]);
			uint8_t byte = (uint8_t)rand_r(&seed);

			assert_int_equal(pwrite(fd, &byte, 1, (off_t)(layout.file_offset + at)), 1);
		}
		answers += count_sound_answers(module_code_table(module), layout.text, &seed);
		module_free(module);
	}
	assert_true(answers > ROUNDS);
	assert_non_null(module_code_table(intact));
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(count_sound_answers(module_code_table(intact), layout.text, &seed), 0);
	module_free(intact);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_way_of_linking_agrees_with_the_runtime),
		cmocka_unit_test(test_section_headers_are_not_needed),
		cmocka_unit_test(test_pointers_may_be_in_relocations_only),
		cmocka_unit_test(test_other_modules_have_no_table),
		cmocka_unit_test(test_a_decaying_table_gives_whole_frames_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
