/* Locks that nobody has released for a while: who has them, and whether that makes a cycle. */
#pragma once

#include <sys/types.h>

#include "bpf/task/types.h"
#include "collect/stacks/spaces.h"

/* A thread, or with a tid of 0 a process outside the target or with several threads. */
struct party {
	pid_t pid, tid;
	char name[NAME_SIZE + 1];
	bool in_target;
	struct thread_moment moment; /* only of a thread in the target */
};

/* What one waiter owes to one holder. */
struct open_hold {
	struct party waiter, holder;
	const char *why_unknown; /* NULL if there is a holder */
	double seconds;
};

struct cycle_link {
	struct party party;
	char *lock;
};

struct cycle {
	double seconds;
	VEC(struct cycle_link) links;
};

struct held_locks {
	struct spaces *spaces;	   /* for the locks of language runtimes */
	VEC(struct party) threads; /* as the latest pass found them */
	bool looked;
	VEC(struct open_hold) holds;
	bool holds_ended; /* they are from an earlier pass: Ctrl-C kills a command first */
	VEC(struct cycle) cycles;
};

void held_locks_begin_pass(struct held_locks *locks);
void held_locks_take(struct held_locks *locks, const struct thread_report *report);
/* After a pass, and soon: it reads the threads as they are now. */
void held_locks_look(struct held_locks *locks);
void held_locks_free(struct held_locks *locks);
