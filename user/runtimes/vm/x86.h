/* What the readers of JIT frames need of x86-64. */
#pragma once

#include "binary/unwind/machine.h"
#include "runtimes/vm/memory.h"

#define X86_PUSH_RBP 0x55
#define X86_POP_RBP 0x5d
#define X86_RET 0xc3
#define X86_PUSH_AND_LINK "\x55\x48\x8b\xec"
#define X86_SUB_RSP_BYTE "\x48\x83\xec"
#define X86_SUB_RSP_INT "\x48\x81\xec"
#define X86_ADD_RSP_BYTE "\x48\x83\xc4"
#define X86_ADD_RSP_INT "\x48\x81\xc4"

/* Each is 0 if it is not known. */
uint64_t frame_pc(const struct frame_state *frame);
uint64_t frame_sp(const struct frame_state *frame);
uint64_t frame_fp(const struct frame_state *frame);
/* The word of the stack's copy that lies `slot` words from an address. */
uint64_t frame_slot(const struct frame_state *frame, uint64_t address, int slot);

/* To the caller whose return address is at `slot`, with its frame pointer below if `saved_fp`. */
enum step_outcome return_through(const struct frame_state *frame, uint64_t slot, bool saved_fp,
				 struct frame_state *caller);
/* Whether the bytes before an address can be a call. */
bool x86_follows_call(struct vm_memory *memory, uint64_t address);
