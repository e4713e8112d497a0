/* Finds the rows of processes and threads by their ids. */
#pragma once

#include "profile/profile.h"

#define WHOLE_PROCESS INT64_MIN /* in place of a thread's id */

struct owner {
	int64_t pid, tid;
	struct process *process;
	struct thread *thread; /* NULL for WHOLE_PROCESS */
	bool ambiguous;
};

typedef VEC(struct owner) owner_list;

owner_list owners_of(const struct profile *profile);
/* NULL if no row has these ids, or several have. */
const struct owner *owners_find(const owner_list *owners, int64_t pid, int64_t tid);
