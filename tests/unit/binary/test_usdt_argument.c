#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include "binary/elf/usdt.h"
#include "util/alloc.h"

#include <cmocka.h>

static void test_operands_of_both_machines_are_read(void **state)
{
	static const struct {
		const char *text;
		unsigned int machine;
		struct usdt_argument expected;
	} cases[] = {
		{ "-4@112(%rsp)", EM_X86_64, { USDT_MEMORY, 19, 112 } },
		{ "8@%r12 8@%rdx", EM_X86_64, { USDT_REGISTER, 3, 0 } },
		{ "-4@%r8d", EM_X86_64, { USDT_REGISTER, 9, 0 } },
		{ "-4@$-2", EM_X86_64, { USDT_CONSTANT, 0, -2 } },
		{ "8@8(%rax,%rbx,8)", EM_X86_64, { 0 } },
		{ "8@name(%rip)", EM_X86_64, { 0 } },
		{ "", EM_X86_64, { 0 } },
		{ "-4@[sp, 76]", EM_AARCH64, { USDT_MEMORY, 31, 76 } },
		{ "8@x19 8@x1", EM_AARCH64, { USDT_REGISTER, 19, 0 } },
		{ "-4@2", EM_AARCH64, { USDT_CONSTANT, 0, 2 } },
		{ "8@x31", EM_AARCH64, { 0 } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct usdt_argument read = usdt_first_argument(cases[i].text, cases[i].machine);

		assert_int_equal(read.place, cases[i].expected.place);
		assert_int_equal(read.register_word, cases[i].expected.register_word);
		assert_int_equal(read.number, cases[i].expected.number);
	}
}

static void test_no_text_names_a_word_beyond_the_registers(void **state)
{
	static const char *const parts[] = {
		"",  "-",   "%", "(%", ")",  "[", "]",	", ",
		"x", "rsp", "$", "sp", "30", "9", "r8", "99999999999"
	};
	unsigned short seed[3] = { 1, 2, 3 };
	int understood = 0;

	(void)state;
	for (int round = 0; round < 50000; round++) {
		const char *part[4];

		for (size_t i = 0; i < ARRAY_LEN(part); i++)
			part[i] = parts[nrand48(seed) % ARRAY_LEN(parts)];

		AUTO_FREE char *text = xasprintf("8@%s%s%s%s", part[0], part[1], part[2], part[3]);
		struct usdt_argument read =
			usdt_first_argument(text, round % 2 ? EM_X86_64 : EM_AARCH64);

		assert_in_range(read.register_word, 0, round % 2 ? 19 : 31);
		understood += read.place != USDT_UNKNOWN;
	}
	assert_true(understood > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_operands_of_both_machines_are_read),
		cmocka_unit_test(test_no_text_names_a_word_beyond_the_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
