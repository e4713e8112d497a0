/* What the CPU timer shares with user space. */
#pragma once

#include "bpf/base/types.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct sampler_control {
	__u32 timer_cpu; /* the first whose samples also count the requests in flight */
	__u8 halvings;	 /* of the rate of CPU samples */
	__u64 in_flight_samples __own_cache_line;
	__u64 in_flight_sum, in_flight_square_sum; /* in IN_FLIGHT_UNIT, and its square */
	__u64 stackless_samples; /* the CPU timer's of the target, with samples_by_event */
};
