#pragma once

#include "bpf/offcpu/cause.h"

int count_hold(struct thread *waker, struct thread *woken, __u64 now_ns);
/* Fills subject->waker_time, unless `waker` is NULL. */
int sum_waker_time(struct thread *waker, struct snapshot_subject *subject, __u64 from_ns,
		   __u64 now_ns);
