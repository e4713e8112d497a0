/* Where a probed function has its caller: on the stack on x86-64, in the link register on arm64. */
#pragma once

#include "bpf/base/common.h"

#if defined(__TARGET_ARCH_x86)
#define CALL_PUSHES_BYTES 8
#define CODE_ADDRESS_MASK (~0ULL)
#define GOROUTINE_REGISTER(regs) ((regs)->r14)
/* How many words below the caller's stack pointer may hold the return address. */
#define RETURN_ADDRESS_WORDS 1

static __always_inline __u64 return_address_of(const struct pt_regs *regs, __u64 entry_sp)
{
	return user_word(entry_sp);
}
#else
#define CALL_PUSHES_BYTES 0
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1) /* clears the bits of pointer authentication */
#define GOROUTINE_REGISTER(regs) ((regs)->regs[28])
#define RETURN_ADDRESS_WORDS 8192 /* a function saves it anywhere in its frame */

static __always_inline __u64 return_address_of(const struct pt_regs *regs, __u64 entry_sp)
{
	return regs->regs[30] & CODE_ADDRESS_MASK;
}
#endif
