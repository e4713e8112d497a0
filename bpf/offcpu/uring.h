#pragma once

#include "bpf/task/thread.h"

#define IO_URING_ENTER 426 /* on every architecture */

/* As the thread goes to sleep on this ring; `file` is the address of its struct file. */
int note_ring(struct thread *thread, __u64 file);
/* As the current task wakes it. Returns whether that has changed thread->wait. */
int learn_from_ring(struct thread *woken);
