/* Syscall names and numbers. `compat` selects the 32-bit table of this architecture. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes the name into `buffer` and returns that; a number not in the table is "unknown". */
const char *syscall_name(int nr, bool compat, char *buffer, size_t size);
/* Returns -1 if the table has no such syscall. */
int syscall_number(const char *name, bool compat);
