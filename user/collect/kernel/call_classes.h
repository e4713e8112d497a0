#pragma once

#include <stddef.h>

#include "bpf/task/types.h"

/* Tells the kernel side what each syscall does, in the numbers of this architecture. */
void call_classes_fill(__u8 classes[SYSCALL_SLOTS]);
/* The name of the syscall in a slot. */
const char *slot_name(unsigned int slot, char *buffer, size_t size);
