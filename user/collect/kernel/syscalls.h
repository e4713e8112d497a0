/* The syscalls of this architecture: their names, numbers and classes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "bpf/task/types.h"

/* Tells the kernel side what each syscall does, in the numbers of this architecture. */
void call_classes_fill(__u8 classes[SYSCALL_SLOTS]);
/* Returns -1 if there is no such syscall. `compat` selects the 32-bit table. */
int syscall_number(const char *name, bool compat);
/* Writes the name into `buffer` and returns that; a slot without a syscall is "unknown". */
const char *slot_name(unsigned int slot, char *buffer, size_t size);
