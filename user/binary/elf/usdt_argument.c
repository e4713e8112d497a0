#include "binary/elf/usdt_argument.h"

#include <ctype.h>
#include <elf.h>
#include <stdbool.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "util/prefix.h"

#define ARM64_SP_WORD 31

/* In the order of struct pt_regs. */
static const char *const x86_registers[][2] = {
	{ "r15", "r15d" }, { "r14", "r14d" }, { "r13", "r13d" }, { "r12", "r12d" },
	{ "rbp", "ebp" },  { "rbx", "ebx" },  { "r11", "r11d" }, { "r10", "r10d" },
	{ "r9", "r9d" },   { "r8", "r8d" },   { "rax", "eax" },	 { "rcx", "ecx" },
	{ "rdx", "edx" },  { "rsi", "esi" },  { "rdi", "edi" },	 [19] = { "rsp", "esp" },
};

/* Each of these steps past what it finds, and stays put otherwise. */
static bool take(const char **at, const char *text)
{
	const char *rest = after_prefix(*at, text);

	*at = rest ?: *at;
	return rest;
}

static bool take_number(const char **at, int32_t *number)
{
	char *end;

	if (!isdigit((unsigned char)(*at)[**at == '-']))
		return false;

	long long value = strtoll(*at, &end, 10);

	if (value < INT32_MIN || value > INT32_MAX)
		return false;
	*number = (int32_t)value;
	*at = end;
	return true;
}

static bool take_x86_register(const char **at, uint8_t *word)
{
	for (size_t i = 0; i < ARRAY_LEN(x86_registers); i++) {
		const char *const *names = x86_registers[i];

		if (names[0] && (take(at, names[1]) || take(at, names[0]))) {
			*word = i;
			return true;
		}
	}
	return false;
}

static bool take_arm64_register(const char **at, uint8_t *word)
{
	int32_t number = ARM64_SP_WORD;

	if (!take(at, "sp") &&
	    !(take(at, "x") && take_number(at, &number) && number >= 0 && number < ARM64_SP_WORD))
		return false;
	*word = number;
	return true;
}

static enum usdt_place take_x86_operand(const char **at, struct usdt_argument *argument)
{
	if (take(at, "$"))
		return take_number(at, &argument->number) ? USDT_CONSTANT : USDT_UNKNOWN;
	if (take(at, "%"))
		return take_x86_register(at, &argument->register_word) ? USDT_REGISTER
								       : USDT_UNKNOWN;
	take_number(at, &argument->number);
	if (take(at, "(%") && take_x86_register(at, &argument->register_word) && take(at, ")"))
		return USDT_MEMORY;
	return USDT_UNKNOWN;
}

static enum usdt_place take_arm64_operand(const char **at, struct usdt_argument *argument)
{
	if (take_number(at, &argument->number))
		return USDT_CONSTANT;

	bool in_memory = take(at, "[");

	if (!take_arm64_register(at, &argument->register_word))
		return USDT_UNKNOWN;
	if (!in_memory)
		return USDT_REGISTER;
	if (take(at, ", ") && !take_number(at, &argument->number))
		return USDT_UNKNOWN;
	return take(at, "]") ? USDT_MEMORY : USDT_UNKNOWN;
}

struct usdt_argument usdt_first_argument(const char *arguments, unsigned int machine)
{
	struct usdt_argument argument = { 0 };
	const char *at = arguments;
	int32_t size;

	if (!take_number(&at, &size) || !take(&at, "@"))
		return argument;
	if (machine == EM_AARCH64)
		argument.place = take_arm64_operand(&at, &argument);
	else if (machine == EM_X86_64)
		argument.place = take_x86_operand(&at, &argument);
	return argument.place && (!*at || *at == ' ') ? argument : (struct usdt_argument){ 0 };
}
