/* USDT markers, which <sys/sdt.h> describes in a file's .note.stapsdt. */
#pragma once

#include "binary/elf/file.h"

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

struct usdt_site {
	uint64_t offset;	   /* in the file, of the marker's nop */
	uint64_t semaphore_offset; /* in the file, of the counter that turns it on; 0 if none */
	struct usdt_argument first_argument;
};

typedef VEC(struct usdt_site) usdt_site_vec;

/* Appends every place where the marker appears. Notes that make no sense are left out. */
void usdt_find(const struct elf_file *file, const char *provider, const char *name,
	       usdt_site_vec *sites);
/*
 * Whether an earlier writable segment maps the same page of the file, as lld's RELRO segment can.
 * While a program starts, the kernel raises a semaphore only in the first such mapping.
 */
bool usdt_semaphore_is_shadowed(const struct elf_file *file, uint64_t semaphore_offset);
/* Reads the first of a note's arguments, such as "-4@112(%rsp)" or "8@[x19, 16]". */
struct usdt_argument usdt_first_argument(const char *arguments, unsigned int machine);
