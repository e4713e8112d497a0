/* What the programs that follow a launched command's processes share with user space. */
#pragma once

#include "bpf/base/types.h"
#include "user/profile/phase.h"

#define JOB_PATH_BYTES 256
#define JOB_ARGUMENTS_BYTES 4096

enum job_event_kind {
	JOB_FORK,
	JOB_EXEC, /* a struct job_exec */
	JOB_THREAD_END,
};

/* One thread's, so far. */
struct job_times {
	__u64 cpu_ns, runnable_ns;
	__u64 wait_ns[WAIT_REASONS];
};

struct job_event {
	__u64 at_ns, process_id;
	/* At a fork, the parent. At an end, the process that it mostly waited for at a pipe, or 0.
	 */
	__u64 other_id;
	struct job_times times;
	__u32 kind;
	bool process_exited;
	bool parent_busy; /* it had been computing for a while when this thread exited */
};

/* Only the used part of `arguments` is sent. */
struct job_exec {
	struct job_event event;
	char path[JOB_PATH_BYTES];
	bool is_cut;
	char arguments[JOB_ARGUMENTS_BYTES]; /* each ends with a NUL */
};
