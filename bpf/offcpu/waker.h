#pragma once

#include "bpf/offcpu/cause.h"

int count_hold(struct thread_clock *waker, struct thread_clock *woken, __u64 now_ns);
/* Fills subject->waker_time, unless `waker` is NULL. */
int sum_waker_time(struct thread_clock *waker, struct snapshot_subject *subject, __u64 from_ns,
		   __u64 now_ns);
