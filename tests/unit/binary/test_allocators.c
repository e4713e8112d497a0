/* Plans for Debian's allocators, checked against objdump, and for one written here by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include "binary/allocators/allocators.h"
#include "binary/allocators/names.h"
#include "binary/elf/regular_file.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#include <cmocka.h>

#define LIBRARIES "/usr/lib/x86_64-linux-gnu/"
#define FUNCTION(name, code)                                                                       \
	".globl " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\n" code             \
	"\n.cfi_endproc\n.size " name ", . - " name "\n"

/* clang-format off */
__asm__(".pushsection .text\n"
	FUNCTION("je_malloc", "sub $24, %rsp; test %rdi, %rdi; je 1f; 1: add $24, %rsp; jmp .Lunnamed")
	FUNCTION("je_calloc", "xor %eax, %eax; 1: cmp %rdi, %rax; jb 1b; ret")
	FUNCTION("je_realloc", "xor %esi, %esi; push %rbx; pop %rbx; ret")
	FUNCTION("je_memalign", "mov %rdi, %rbp; push %rbx; pop %rbx; ret")
	FUNCTION("je_valloc", "nopl 0(%rax, %rax); xor %edi, %edi; ret")
	FUNCTION("je_pvalloc", "mov %rdi, %rsi; xor %edi, %edi; jmp .Lunnamed")
	FUNCTION("je_free", "push %rbx; pop %rbx; ret")
	FUNCTION("picked", "push %rbx; pop %rbx; ret")
	FUNCTION("je_mallocx", "lea picked(%rip), %rax; ret")
	".type je_mallocx, @gnu_indirect_function\n"
	FUNCTION("ngx_alloc", "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16;"
		 "sub $32, %rsp; .cfi_def_cfa_offset 48; call je_malloc; ud2")
	FUNCTION("ngx_calloc", "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16;"
		 "mov %rsp, %rbp; .cfi_def_cfa_register rbp; call je_malloc; ud2")
	FUNCTION("before_unnamed", "ud2")
	".Lunnamed: .cfi_startproc; ret; .cfi_endproc\n"
	".popsection");
/* clang-format on */

struct subject {
	struct module *module;
	function_vec functions;
	struct heap_plan plan;
};

static struct subject examine(const char *path, bool live)
{
	struct subject subject = { 0 };

	subject.module = module_create(path, elf_file_adopt(regular_file_open(path), path), -1,
				       &runtime_hooks);
	assert_non_null(subject.module->file);
	functions_read(subject.module->file, &subject.functions);
	heap_plan_make(subject.module, live, &subject.plan);
	assert_string_equal(subject.plan.obstacle ?: "", "");
	return subject;
}

static void release(struct subject *subject)
{
	heap_plan_free(&subject->plan);
	vec_free(&subject->functions);
	module_free(subject->module);
}

static const struct function *named(const struct subject *subject, const char *name)
{
	const struct function *function = function_named(&subject->functions, name);

	assert_non_null(function);
	return function;
}

static const struct heap_probe *probe_at(const struct subject *subject, uint64_t address)
{
	uint64_t offset;

	if (!elf_file_offset(subject->module->file, address, 1, PF_X, &offset))
		return NULL;
	vec_for_each(probe, &subject->plan.probes)
		if (probe->offset == offset)
			return probe;
	return NULL;
}

static const struct call_rule *rule_at(const struct subject *subject, uint64_t return_address)
{
	struct call_key key = { .page_offset = return_address & CALL_KEY_PAGE_MASK };

	assert_true(elf_file_read(subject->module->file, return_address - sizeof(key.code_before),
				  sizeof(key.code_before), PF_X, &key.code_before));
	vec_for_each(call, &subject->plan.calls)
		if (memcmp(&call->key, &key, sizeof(key)) == 0)
			return &call->rule;
	return NULL;
}

struct line {
	uint64_t address;
	char mnemonic[16];
};

typedef VEC(struct line) listing;

static listing objdump(const char *path, uint64_t start, uint64_t end)
{
	AUTO_FREE char *command =
		xasprintf("objdump -d --no-show-raw-insn --start-address=%lu --stop-address=%lu %s",
			  start, end, path);
	FILE *output = must(popen(command, "r")); /* NOLINT(cert-env33-c) */
	listing lines = { 0 };
	char text[1024], *rest;

	while (fgets(text, sizeof(text), output)) {
		struct line line = { .address = strtoull(text, &rest, 16) };

		if (rest[0] == ':' && rest[1] == '\t' &&
		    sscanf(rest + 2, "%15s", line.mnemonic) == 1)
			*vec_push(&lines) = line;
	}
	assert_int_equal(pclose(output), 0);
	assert_true(lines.len > 0);
	return lines;
}

static bool is(const struct line *line, const char *start)
{
	return line && strncmp(line->mnemonic, start, strlen(start)) == 0;
}

/* It has one entry probe, before any branch; its returns are probed and its calls are internal. */
static void check_function(const struct subject *subject, const char *name, bool is_cheap)
{
	const struct function *function = named(subject, name);
	listing lines = objdump(subject->module->path, function->address,
				function->address + function->size);
	bool straight = true;
	size_t entries = 0;

	vec_for_each(line, &lines) {
		const struct heap_probe *probe = probe_at(subject, line->address);
		bool is_emulated = is(line, "j") || is(line, "call") || is(line, "push");

		if (probe && probe->cookie.call != HEAP_RETURN) {
			entries++;
			assert_true(straight);
			assert_true(is_emulated || (!is_cheap && line == lines.items));
		}
		straight &= !is_emulated;
		if (is(line, "ret") && strcmp(name, "free") != 0)
			assert_true(probe && probe->cookie.call == HEAP_RETURN);
		if (line > lines.items && is(line - 1, "call")) {
			const struct call_rule *rule = rule_at(subject, line->address);

			assert_true(rule && rule->internal);
		}
	}
	assert_int_equal(entries, 1);
	vec_free(&lines);
}

/* Each probe is on an instruction that a disassembly of all the code before it agrees with. */
static void check_boundaries(const struct subject *subject)
{
	uint64_t first = UINT64_MAX, last = 0;
	size_t found = 0;
	listing lines;

	/* These libraries map their code at its offset in the file. */
	vec_for_each(probe, &subject->plan.probes) {
		first = probe->offset < first ? probe->offset : first;
		last = probe->offset > last ? probe->offset : last;
	}
	lines = objdump(subject->module->path, first, last + 16);
	vec_for_each(line, &lines) {
		const struct heap_probe *probe = probe_at(subject, line->address);

		found += !!probe;
		assert_false(probe && is(line, "nop"));
		if (probe && probe->cookie.call == HEAP_RETURN)
			assert_true(is(line, "ret") || is(line, "jmp"));
	}
	assert_int_equal(found, subject->plan.probes.len);
	vec_free(&lines);
}

static void test_debians_allocators_are_probed_where_objdump_agrees(void **state)
{
	static const char *const cases[][2] = {
		{ LIBRARIES "libc.so.6", "glibc" },
		{ "/usr/lib/x86_64-linux-musl/libc.so", "musl" },
		{ LIBRARIES "libjemalloc.so.2", "jemalloc" },
		{ LIBRARIES "libtcmalloc_minimal.so.4", "tcmalloc" },
		{ LIBRARIES "libmimalloc.so", "mimalloc" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct subject subject = examine(cases[i][0], true);

		assert_string_equal(subject.plan.allocator, cases[i][1]);
		check_boundaries(&subject);
		check_function(&subject, "malloc", true);
		/* mimalloc 3 overwrites the pointer before its first branch. */
		check_function(&subject, "free", strcmp(cases[i][1], "mimalloc") != 0);
		check_function(&subject, "calloc", false);
		check_function(&subject, "realloc", false);
		check_function(&subject, "posix_memalign", false);
		release(&subject);
	}
}

static void test_a_probe_moves_only_where_the_call_is_intact(void **state)
{
	static const struct {
		const char *function;
		uint64_t at;
		enum heap_call call;
		int pushed_bytes;
	} cases[] = {
		{ "je_malloc", 7, HEAP_MALLOC, 24 },
		{ "je_calloc", 0, HEAP_CALLOC, 0 },	/* its branch is in a loop */
		{ "je_realloc", 0, HEAP_REALLOC, 0 },	/* it overwrites the size */
		{ "je_memalign", 0, HEAP_MEMALIGN, 0 }, /* it overwrites rbp */
		{ "je_valloc", 4, HEAP_MALLOC, 0 },	/* it starts with a nop */
		{ "je_pvalloc", 5, HEAP_MEMALIGN, 0 },	/* the size has moved to rsi */
		{ "picked", 0, HEAP_MALLOC, 0 },	/* by the IFUNC */
	};
	struct subject subject = examine("/proc/self/exe", false);

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct heap_probe *probe = probe_at(
			&subject, named(&subject, cases[i].function)->address + cases[i].at);

		assert_non_null(probe);
		assert_int_equal(probe->cookie.call, cases[i].call);
		assert_int_equal(probe->cookie.pushed_bytes, cases[i].pushed_bytes);
	}
	assert_int_equal(subject.plan.probes.len, ARRAY_LEN(cases));
	release(&subject);
}

static void test_a_return_is_found_in_a_function_without_a_symbol(void **state)
{
	struct subject subject = examine("/proc/self/exe", true);
	const struct function *before = named(&subject, "before_unnamed");
	const struct heap_probe *probe = probe_at(&subject, before->address + before->size);

	(void)state;
	assert_true(probe && probe->cookie.call == HEAP_RETURN);
	release(&subject);
}

static void test_a_wrappers_rule_describes_its_frame(void **state)
{
	const struct {
		const char *function;
		struct call_rule rule;
	} cases[] = {
		{ "ngx_alloc",
		  { .frame_bytes = 48, .saved_bp_offset = -16, .return_address_offset = -8 } },
		{ "ngx_calloc",
		  { .from_bp = true,
		    .frame_bytes = 16,
		    .saved_bp_offset = -16,
		    .return_address_offset = -8 } },
	};
	struct subject subject = examine("/proc/self/exe", false);

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct function *wrapper = named(&subject, cases[i].function);
		const uint64_t ud2_bytes = 2;
		const struct call_rule *rule =
			rule_at(&subject, wrapper->address + wrapper->size - ud2_bytes);

		assert_non_null(rule);
		assert_memory_equal(rule, &cases[i].rule, sizeof(*rule));
	}
	release(&subject);
}

static void test_modules_without_an_allocator_have_only_wrappers(void **state)
{
	static const char *const cases[][2] = {
		{ LIBRARIES "libstdc++.so.6", "_Znwm" },
		{ "/usr/bin/redis-check-rdb", "zmalloc" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct subject subject = examine(cases[i][0], true);
		const struct function *wrapper = named(&subject, cases[i][1]);
		listing lines =
			objdump(cases[i][0], wrapper->address, wrapper->address + wrapper->size);
		const struct line *call = lines.items;
		const struct call_rule *rule;

		assert_null(subject.plan.allocator);
		assert_int_equal(subject.plan.probes.len, 0);
		while (!is(call, "call"))
			assert_true(++call < lines.items + lines.len - 1);
		rule = rule_at(&subject, call[1].address);
		assert_true(rule && !rule->internal && rule->frame_bytes >= 16);
		vec_free(&lines);
		release(&subject);
	}
}

static void test_lookalikes_are_neither_probed_nor_skipped(void **state)
{
	static const char *const unprobed[] = { "_ZnwmPv",     "_ZdlPvS_",
						"malloc.cold", "malloc_trim",
						"free.part.0", "mi_heap_malloc",
						"tc_",	       "" };
	static const char *const skipped[] = { "operator new[]", "__GI___libc_malloc", "zmalloc",
					       "std::allocator<int>::allocate", "tc_newarray" };
	static const char *const sites[] = { "main", "zmalloc_get_rss", "free", "Pool::allocate",
					     "" };
	enum heap_call call;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(unprobed); i++)
		assert_false(heap_call_of(unprobed[i], &call));
	for (size_t i = 0; i < ARRAY_LEN(skipped); i++)
		assert_true(is_allocation_wrapper(skipped[i], &runtime_hooks));
	for (size_t i = 0; i < ARRAY_LEN(sites); i++)
		assert_false(is_allocation_wrapper(sites[i], &runtime_hooks));
	assert_true(is_wrapper_symbol("_RNvCs1234_7___rustc12___rust_alloc", &runtime_hooks));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_debians_allocators_are_probed_where_objdump_agrees),
		cmocka_unit_test(test_a_probe_moves_only_where_the_call_is_intact),
		cmocka_unit_test(test_a_return_is_found_in_a_function_without_a_symbol),
		cmocka_unit_test(test_a_wrappers_rule_describes_its_frame),
		cmocka_unit_test(test_modules_without_an_allocator_have_only_wrappers),
		cmocka_unit_test(test_lookalikes_are_neither_probed_nor_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
