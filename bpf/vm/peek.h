/*
 * How a walker reads the target. The walkers are also compiled for user space, which walks the
 * threads that were asleep before perfbpf came. What cannot be read is 0.
 */
#pragma once

#include "bpf/vm/types.h"

#ifdef __bpf__
#include "bpf/base/common.h"

static __always_inline void peek(const struct vm_cursor *cursor, __u64 address, void *to,
				 __u32 size)
{
	bpf_probe_read_user(to, size, (const void *)address);
}
#else
#include <sys/cdefs.h>

void peek(const struct vm_cursor *cursor, __u64 address, void *to, __u32 size);
#endif

#define peek_as(type, cursor, address)                                                             \
	({                                                                                         \
		type peeked = 0;                                                                   \
		peek(cursor, address, &peeked, sizeof(peeked));                                    \
		peeked;                                                                            \
	})

static __always_inline __u64 peek_word(const struct vm_cursor *cursor, __u64 address)
{
	return peek_as(__u64, cursor, address);
}

static __always_inline __u32 peek_int(const struct vm_cursor *cursor, __u64 address)
{
	return peek_as(__u32, cursor, address);
}

static __always_inline __u8 peek_byte(const struct vm_cursor *cursor, __u64 address)
{
	return peek_as(__u8, cursor, address);
}

#define NEAR_SP_BYTES (256 * 1024)

/* Whether it can belong to one of the native functions that the thread is in. */
static __always_inline bool is_near_sp(const struct vm_cursor *cursor, __u64 address)
{
	return address - cursor->sp < NEAR_SP_BYTES;
}
