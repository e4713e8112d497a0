/* Questions about waits. */
#pragma once

#include "profile/profile.h"

#define ANY_REASON (-1)
#define STOP_OBJECT "(stopped)" /* by a signal, a debugger or a freezer */
#define TIMER_WAKER "timer interrupt"

/* NULL for NO_WAIT. */
const struct wait *wait_at(const struct profile *profile, int64_t index);
/* WAIT_OTHER for a reason that this release does not know. */
enum wait_reason wait_reason_of(const struct wait *wait);
/* "[lock table_mutex]", to stand beneath its stacks. `texts` owns it. */
const char *wait_label(struct profile *texts, const struct wait *wait);
/* Whether it is fsync or one of its relatives. */
bool wait_is_sync(const struct wait *wait);
/* For its interpreter's lock or for a safepoint: no line of the program asks for those. */
bool wait_is_runtimes_own(const struct wait *wait);
/* It is, or is a lock whose holder waits for that. */
bool wait_ends_at_interpreter_lock(const struct profile *profile, const struct wait *wait);
bool wait_is_poll_of_loop(const struct wait *wait);
/* Whether it is a sleep that is made of a condition variable, as Java's is. */
bool wait_times_out(const struct wait *wait);
/*
 * The wait that is not idle and takes most from a request; if none takes any, or `per_request` is
 * false, the one with the most time. NULL if there is none.
 */
const struct wait *wait_largest(const struct profile *profile, int reason, bool per_request);
/* The thread that ended most of it; NULL if an interrupt did, or nothing known. */
const struct waker *wait_main_waker(const struct wait *wait);
/* The holder of a lock that caused most of its waiting; NULL if none is known to. */
const struct holder *wait_main_holder(const struct wait *wait);
/* The deadlock that a lock's waiters are in, or queue behind; else NULL. */
const struct deadlock *wait_deadlock(const struct profile *profile, const struct wait *wait);
/* The wait for the disk at the end of a lock's chain, or NULL. It needs the derived `root`. */
const struct wait *wait_disk_behind(const struct profile *profile, const struct wait *wait);
/* The wait in which most goroutines outlasted every answer, or NULL. */
const struct wait *wait_of_stuck_goroutines(const struct profile *profile);
/* The stack that has most of its time; NULL without one. */
const struct stack *wait_main_stack(const struct profile *profile, const struct wait *wait);
