/*
 * The hook that stamps arrivals runs for every socket on the machine, and is a third of what a
 * request costs. While requests come fast, it is detached if TCP's own clocks have been seen to
 * give the same times, which depends on the kernel and on the traffic.
 */
#pragma once

#include "collect/kernel/skeleton.h"

struct arrivals {
	__u64 checked_ns;
	__s64 sampled; /* by then */
};

void arrivals_step(struct arrivals *arrivals, struct perfbpf_bpf *bpf, __u64 now_ns);
