/* What the syscall hooks share with user space. */
#pragma once

#include "bpf/base/types.h"

/* The hooks count between these two times, each call as `weight` calls. */
struct syscall_burst {
	__u64 start_ns, end_ns;
	__u32 weight;
};

struct syscall_counts {
	__u64 calls, errors, ns;
	__u64 switch_ns; /* more of `ns`, from the one hook that nothing interrupts */
	__u64 would_block, zeroes, result_sum;
	__u64 last_errno; /* of the errors that are not in would_block */
};
