/* Whether the kernel lets perfbpf open perf events, found by opening one that counts nothing. */
#pragma once

#include <stdbool.h>

#include "util/error.h"

/* What to add to advice that names CAP_PERFMON, where perf_is_closed_to_users(). */
#define PERF_PARANOID_FIX "set kernel.perf_event_paranoid to 2"

/* Two clauses. */
struct perf_refusal {
	const char *why, *fix;
};

/* For everything on that CPU. Returns 0 or -errno. */
int perf_try_on(unsigned int cpu);
/* Whether kernel.perf_event_paranoid keeps from this process even the events of its own code. */
bool perf_is_closed_to_users(void);
/* NULL if events can be opened: one that then fails has a cause of its own. */
const struct perf_refusal *perf_refusal(void);
/* Fills `err` with both clauses, and returns -1. */
int perf_fail(const struct perf_refusal *refusal, struct error *err);
