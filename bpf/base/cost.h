/*
 * The hooks time themselves, since what they cost depends on the machine and on what the target
 * leaves of its caches. Work that is dear and seldom is always timed. Of the rest, one run of a
 * hook in TIMED_RUN_EVERY is, less whatever dear work it did.
 */
#pragma once

#include "bpf/base/common.h"

/* For work that is always timed. */
int end_work(__u32 cost, __u64 began_ns);
/* `now_ns` may be 0. Returns what to give to end_run(). */
__u64 begin_run(__u64 now_ns);
int end_run(__u32 cost, __u64 begun);

/* For a hook that reads the clock anyway, whose low bits serve as chance. Returns 0 if untimed. */
static __always_inline __u64 begin_run_by_chance(__u64 now_ns)
{
	return SCATTERED(now_ns) < ~0ULL / TIMED_RUN_EVERY ? begin_run(now_ns) : 0;
}

static __always_inline __u64 begin_run_in_turn(__u8 *runs)
{
	if (++*runs < TIMED_RUN_EVERY)
		return 0;
	*runs = 0;
	return begin_run(0);
}

static __always_inline int end_timed_run(enum cost cost, __u64 begun)
{
	return begun ? end_run(cost, begun) : 0;
}
