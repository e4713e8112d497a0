/* Rules for arm64 code without call frame information: stubs, the vDSO, assembly. */
#pragma once

#include "binary/unwind/frame_rule.h"

/* Follows the code from `pc` to a return. False if no path shows where the return address is. */
bool arm64_derive_rule(const struct elf_file *file, uint64_t pc, bool interrupted,
		       struct frame_rule *rule);
/* The length of the code at `entry` if it clears the link register, as a _start does; else 0. */
size_t arm64_startup_bytes(const struct elf_file *file, uint64_t entry, size_t limit_bytes);
