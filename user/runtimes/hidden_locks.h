/*
 * Locks that are built on condition variables, as Java's monitors are. To the kernel side they look
 * like threads that wait for work; only the stack tells.
 */
#pragma once

#include "profile/profile.h"

struct hidden_locks {
	double seconds;
	VEC(int64_t) tids; /* that were seen to wait for one */
};

bool stack_takes_lock(const struct profile *profile, const struct stack *stack);
bool stack_awaits_condition(const struct profile *profile, const struct stack *stack);
/* Moves their time from idle to blocked, among those threads by their idle time, and frees. */
void hidden_locks_apply(struct hidden_locks *locks, struct profile *profile);
