/* Whether a wait is blocked or idle. For one that holds up no request, the whole window decides. */
#pragma once

#include "collect/target/thread_table.h"

struct wait_rules {
	bool is_server;
	const struct thread_table *machine; /* set for a whole one: each process is judged alone */
	double window_s;
	double active_s; /* of all threads: computing, or held up in earnest */
};

/* profile->window and profile->requests.seen must be filled already. */
struct wait_rules wait_rules_of(const struct thread_table *threads, const struct profile *profile);
/* `row` is the thread that waits, or NULL if that is not known. */
bool wait_is_blocked(const struct wait_rules *rules, const struct thread_row *row,
		     enum wait_role role, enum wait_reason reason);
