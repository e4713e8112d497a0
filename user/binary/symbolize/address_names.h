/* Names from text files, which are read once for all the addresses that need one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct address_name {
	uint64_t address;
	/* Set if found; the caller frees them. */
	char *function, *file;
	int line;
};

/* From /proc/kallsyms, which it leaves open. `names` are in ascending order of address. */
void kernel_symbols_resolve(int fd, struct address_name *names, size_t count);

/* Reads hex digits and the space after them. Returns what follows, or NULL. */
const char *address_names_hex(const char *text, uint64_t *value);
