/* USDT markers, which <sys/sdt.h> describes in a file's .note.stapsdt. */
#pragma once

#include "binary/elf/file.h"
#include "binary/elf/usdt_argument.h"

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
