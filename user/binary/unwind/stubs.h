/* Code that is known by its bytes: calls, and the stubs that the kernel enters or returns to. */
#pragma once

#include "binary/unwind/frame_rule.h"

#define LONGEST_CALL_BYTES 7

enum stub {
	STUB_SIGNAL_RETURN,
	STUB_SIGNAL_RETURN_UNDER_WAY, /* within the trampoline, or just past its system call */
	STUB_CLONE_RETURN,	      /* where clone() returns, in both threads */
	STUB_THREAD_START,	      /* where the first call of a new thread returns */
	STUB_PROCESS_START,	      /* code that begins as a C library's _start does */
};

bool stub_at(const struct elf_file *file, uint64_t address, enum stub stub);
bool stub_ends_in_x86_call(const uint8_t code[LONGEST_CALL_BYTES]);
bool stub_follows_call(const struct elf_file *file, uint64_t return_address);
/* False unless `pc` is in a signal's trampoline. */
bool stub_signal_rule(const struct elf_file *file, uint64_t pc, bool interrupted,
		      struct frame_rule *rule);
