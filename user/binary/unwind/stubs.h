/* Code that is known by its bytes: calls, and the stubs that the kernel enters or returns to. */
#pragma once

#include "binary/unwind/frame_rule.h"

bool stub_follows_call(const struct elf_file *file, uint64_t return_address);
/* Whether `pc` lies in a signal's trampoline, or just past its system call; fills the rule if so.
 */
bool stub_signal_rule(const struct elf_file *file, uint64_t pc, bool interrupted,
		      struct frame_rule *rule);
/* Whether `pc` is where clone() returns, in both threads. */
bool stub_follows_clone(const struct elf_file *file, uint64_t pc);
/* Whether the call that returns here is the first of a new thread. */
bool stub_starts_thread(const struct elf_file *file, uint64_t return_address);
/* Whether the code begins as a C library's _start does. */
bool stub_starts_process(const struct elf_file *file, uint64_t address);
