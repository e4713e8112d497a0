/* Opening perf events, and whether the kernel lets perfbpf do so. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"

/* What to add to advice that names CAP_PERFMON, where perf_is_closed_to_users(). */
#define PERF_PARANOID_FIX "set kernel.perf_event_paranoid to 2"

/* Two clauses. */
struct perf_refusal {
	const char *why, *fix;
};

/* Returns the descriptor or -errno. */
int perf_open(struct perf_event_attr attr, pid_t pid, int cpu);
/* Opens and closes an event that counts nothing. Returns 0 or -errno. */
int perf_try(pid_t pid, int cpu);
/* Whether kernel.perf_event_paranoid keeps from this process even the events of its own code. */
bool perf_is_closed_to_users(void);
/* NULL if events can be opened: one that then fails has a cause of its own. */
const struct perf_refusal *perf_refusal(void);
/* If there is a refusal, fills `err` with it and returns -1; else 0. */
int perf_fail_if_refused(struct error *err);
