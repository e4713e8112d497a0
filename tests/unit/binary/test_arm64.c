/* arm64 code, spelled in words so that any host can test its probes and its unwinding rules. */
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/disasm/call_sites.h"
#include "binary/disasm/imports.h"
#include "binary/disasm/instructions.h"
#include "binary/unwind/arm64.h"
#include "util/alloc.h"

#include <cmocka.h>

#define START 0x10000
#define SP 31
#define LR 30

#define PACIASP 0xd503233f
#define AUTIASP 0xd50323bf
#define BTI_C 0xd503245f
#define PUSH_RECORD 0xa9bc7bfd /* stp x29, x30, [sp, #-64]! */
#define POP_RECORD 0xa8c47bfd  /* ldp x29, x30, [sp], #64 */
#define LINK_FRAME 0x910003fd  /* mov x29, sp */
#define CALL_X1 0xd63f0020
#define RET 0xd65f03c0
#define RETAA 0xd65f0bff
#define LDXR 0xc85f7c01 /* ldxr x1, [x0] */
#define STXR 0xc8027c01 /* stxr w2, x1, [x0] */
#define CBZ_X1(words) (0xb4000001 | (0x7ffff & (words)) << 5)

#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ })

static struct elf_file *file_of(const uint32_t *words, size_t size)
{
	const struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
	} head = {
		{ { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		  ET_DYN,
		  EM_AARCH64,
		  EV_CURRENT,
		  .e_phoff = sizeof(Elf64_Ehdr),
		  .e_ehsize = sizeof(Elf64_Ehdr),
		  .e_phentsize = sizeof(Elf64_Phdr),
		  .e_phnum = 1 },
		{ PT_LOAD, PF_R | PF_X, sizeof(head), START, START, size, size, 4 },
	};
	int fd = memfd_create("code", 0);

	assert_int_equal(write(fd, &head, sizeof(head)), sizeof(head));
	assert_int_equal(write(fd, words, size), size);
	return must(elf_file_adopt(fd, "code"));
}

static instruction_vec decoded(const uint32_t *words, size_t size)
{
	struct elf_file *file = file_of(words, size);
	instruction_vec instructions = { 0 };

	assert_true(instructions_decode(file, START, size, &instructions));
	elf_file_close(file);
	return instructions;
}

static bool is_refused(const uint32_t *words, size_t size)
{
	struct function function = { .name = "f", .address = START, .size = size };
	const function_vec functions = { &function, 1, 1 };
	struct elf_file *file = file_of(words, size);
	call_site_vec sites = { 0 };
	const char *doubt = call_sites_find(file, &functions, &function, &sites);

	vec_free(&sites);
	elf_file_close(file);
	return doubt;
}

static void test_a_prologue_leaves_the_call_intact(void **state)
{
	/* It goes on with mov x21, x0; ldrb w0, [x1, #16]; mov x30, x1. */
	instruction_vec run = decoded(
		WORDS(PACIASP, PUSH_RECORD, LINK_FRAME, 0xaa0003f5, 0x39404020, 0xaa0103fe));

	(void)state;
	for (int i = 0; i < 4; i++)
		assert_int_equal(run.items[i].changes, 0);
	assert_int_equal(run.items[1].pushed_bytes, 64);
	assert_true(run.items[2].links_frame);
	assert_int_equal(run.items[4].changes, CHANGES_ARGUMENT_1);
	assert_int_equal(run.items[5].changes, CHANGES_FRAME);
	vec_free(&run);
	run = decoded(WORDS(LINK_FRAME));
	assert_int_equal(run.items[0].changes, CHANGES_FRAME);
	vec_free(&run);
}

static void test_no_probe_goes_where_it_would_harm_or_be_refused(void **state)
{
	const uint32_t load_literal = 0x58000041, system_call = 0xd4000001;

	(void)state;
	assert_false(is_refused(WORDS(PACIASP, PUSH_RECORD, POP_RECORD, AUTIASP, RET)));
	assert_true(is_refused(WORDS(PACIASP, PUSH_RECORD, POP_RECORD, RETAA)));
	assert_true(is_refused(WORDS(LDXR, STXR, RET)));
	assert_true(is_refused(WORDS(load_literal, RET)));
	assert_true(is_refused(WORDS(system_call, RET)));
	/* A branch back to the entry takes a probe. */
	assert_false(is_refused(WORDS(BTI_C, LDXR, STXR, CBZ_X1(-3), RET)));
	assert_true(is_refused(WORDS(BTI_C, LDXR, CBZ_X1(-2), STXR, RET)));
	/* adr x27, .+12, without and with Go's stp x29, x27, [sp, #-24] */
	assert_true(is_refused(WORDS(0x1000007b, BTI_C, CALL_X1, RET)));
	assert_false(is_refused(WORDS(0x1000007b, 0xa93eeffd, CALL_X1, RET)));
	/* The last word is a constant. */
	assert_true(is_refused(WORDS(BTI_C, load_literal, RET, RET)));
}

static void test_a_table_jump_is_told_from_a_tail_call(void **state)
{
	/* adr x1, .+12; add x0, x1, w0, sxth #2; br x0; br x0 */
	instruction_vec run = decoded(WORDS(0x10000061, 0x8b20a820, 0xd61f0000, 0xd61f0000));

	(void)state;
	assert_int_equal(run.items[0].reference, START + 12);
	assert_int_equal(run.items[2].flow, FLOW_SWITCH);
	assert_int_equal(run.items[3].flow, FLOW_INDIRECT);
	vec_free(&run);
}

static void test_a_stub_has_its_slot_and_returns_by_the_link_register(void **state)
{
	/* adrp x16, .+0x1000; ldr x17, [x16, #24]; add x16, x16, #24; br x17 */
	struct elf_file *file =
		file_of(WORDS(BTI_C, 0xb0000010, 0xf9400e11, 0x91006210, 0xd61f0220));
	struct frame_rule rule;

	(void)state;
	assert_int_equal(import_stub_slot(file, START), START + 0x1018);
	assert_int_equal(import_stub_slot(file, START + 4), START + 0x1018);
	assert_int_equal(import_stub_slot(file, START + 8), 0);
	assert_true(arm64_derive_rule(file, START + 8, true, &rule));
	assert_true(rule.cfa.base == SP && !rule.cfa.offset);
	assert_true(rule.saved[rule.count - 1].base == LR && !rule.saved[rule.count - 1].in_memory);
	assert_false(arm64_derive_rule(file, START + 8, false, &rule));
	elf_file_close(file);
}

static void test_a_frame_is_derived_at_each_of_its_instructions(void **state)
{
	static const bool has_frame[] = { false, false, true, true, true, true, false, false };
	struct elf_file *file = file_of(WORDS(PACIASP, PUSH_RECORD, LINK_FRAME, CALL_X1, CBZ_X1(-1),
					      POP_RECORD, AUTIASP, RET));

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(has_frame); i++) {
		const struct value_rule *link;
		struct frame_rule rule;

		assert_true(arm64_derive_rule(file, START + 4 * i, true, &rule));
		link = &rule.saved[rule.count - 1];
		assert_int_equal(rule.cfa.base, SP);
		assert_int_equal(rule.cfa.offset, has_frame[i] ? 64 : 0);
		assert_int_equal(link->target, LR);
		assert_int_equal(link->in_memory, has_frame[i]);
		assert_int_equal(link->base, has_frame[i] ? SP : LR);
		assert_int_equal(link->offset, has_frame[i] ? 8 : 0);
	}
	elf_file_close(file);
}

static void test_only_code_that_clears_the_link_register_is_an_entry(void **state)
{
	const uint32_t clear_lr = 0xd280001e, jump_to_x16 = 0xd61f0200;
	struct elf_file *file = file_of(WORDS(BTI_C, clear_lr, CALL_X1, jump_to_x16, CALL_X1, RET));

	(void)state;
	assert_int_equal(arm64_startup_bytes(file, START, 256), 16);
	assert_int_equal(arm64_startup_bytes(file, START + 16, 256), 0);
	elf_file_close(file);
}

static void test_random_code_gives_rules_only_from_preserved_registers(void **state)
{
	static const uint32_t usual[] = { PUSH_RECORD, POP_RECORD, LINK_FRAME,
					  CALL_X1,     RET,	   CBZ_X1(-2) };
	unsigned int seed = 1, derived = 0;
	uint32_t words[64];

	(void)state;
	for (int round = 0; round < 500; round++) {
		for (size_t i = 0; i < ARRAY_LEN(words); i++)
			words[i] = rand_r(&seed) % 2 ? usual[rand_r(&seed) % ARRAY_LEN(usual)]
						     : (uint32_t)rand_r(&seed) << 1 ^ rand_r(&seed);

		struct elf_file *file = file_of(words, sizeof(words));
		instruction_vec run = decoded(words, sizeof(words));
		struct frame_rule rule;

		assert_int_equal(run.len, ARRAY_LEN(words));
		vec_for_each(at, &run) {
			assert_true(!at->target || at->flow == FLOW_JUMP ||
				    at->flow == FLOW_BRANCH);
			if (!arm64_derive_rule(file, at->address, round % 2, &rule))
				continue;
			assert_in_range(rule.cfa.base, 19, SP);
			derived++;
		}
		vec_free(&run);
		elf_file_close(file);
	}
	assert_true(derived > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_prologue_leaves_the_call_intact),
		cmocka_unit_test(test_no_probe_goes_where_it_would_harm_or_be_refused),
		cmocka_unit_test(test_a_table_jump_is_told_from_a_tail_call),
		cmocka_unit_test(test_a_stub_has_its_slot_and_returns_by_the_link_register),
		cmocka_unit_test(test_a_frame_is_derived_at_each_of_its_instructions),
		cmocka_unit_test(test_only_code_that_clears_the_link_register_is_an_entry),
		cmocka_unit_test(test_random_code_gives_rules_only_from_preserved_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
