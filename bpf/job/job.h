/* The processes of a launched command. For any other target, the verifier removes all of this. */
#pragma once

#include "bpf/job/types.h"
#include "bpf/task/thread.h"

extern const volatile bool follows_job;

int send_job_fork(struct thread *parent, struct thread *child, __u64 now_ns);
int send_job_end(struct thread *thread, struct thread_report *report, __u64 now_ns);
int note_pipe_peer(struct thread *woken, __u64 now_ns);
