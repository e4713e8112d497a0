/* What a probed instruction means to a request: the bits of its uprobe's cookie. */
#pragma once

#include "bpf/base/types.h"

enum marker_role {
	MARK_ENTRY = 1 << 0,
	MARK_RETURN = 1 << 1,
	MARK_ESCAPE = 1 << 2,	 /* a jump that cannot be followed to its return */
	MARK_RESTART = 1 << 3,	 /* a jump back to the entry */
	MARK_GOROUTINE = 1 << 4, /* with any of the above: the code is Go's */
	MARK_START = 1 << 5,	 /* the two USDT markers */
	MARK_DONE = 1 << 6,
};

/* Who makes a call. A goroutine may end one on another thread than it began it on. */
struct caller_key {
	__u64 process;
	__u64 id; /* the thread's key, or the goroutine's address */
};
