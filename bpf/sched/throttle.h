#pragma once

#include "bpf/task/thread.h"

/* Both return how much of the thread's present wait for a CPU a quota caused. */
__u64 throttled_until_refill(struct thread *thread, __u64 now_ns);
__u64 throttled_so_far(struct thread *thread, __u64 now_ns);
