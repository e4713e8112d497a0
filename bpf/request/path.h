#pragma once

#include "bpf/request/request.h"

/* Adds the time from `from_ns` to `now_ns` to request->path.phase_ns. */
int trace_path(struct request *request, struct thread *thread, __u64 from_ns, __u64 now_ns);
