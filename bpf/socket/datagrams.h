/* Requests and replies on UDP. `sk` is the socket's address. */
#pragma once

#include "bpf/task/buffers.h"

/* One datagram, or with `bytes` below 0 a failure, which ends a batch. */
int datagram_read(struct thread *thread, __u64 sk, long bytes);
int datagram_written(struct thread *thread, __u64 sk, long bytes);

/* All those of the call that is returning `result`. */
int datagrams_of_call(struct thread *thread, __u64 sk, long result, __u32 reads);
