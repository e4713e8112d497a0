/* A marker's arguments are assembler operands, each after its size and an "@". */
#pragma once

#include <stdint.h>

enum usdt_place {
	USDT_UNKNOWN, /* there is no argument, or it has a form that is not understood */
	USDT_CONSTANT,
	USDT_REGISTER,
	USDT_MEMORY, /* at a register plus `number` */
};

struct usdt_argument {
	enum usdt_place place;
	uint8_t register_word; /* an index into the kernel's struct pt_regs, as 64-bit words */
	int32_t number;
};

/* Reads the first of a note's arguments, such as "-4@112(%rsp)" or "8@[x19, 16]". */
struct usdt_argument usdt_first_argument(const char *arguments, unsigned int machine);
