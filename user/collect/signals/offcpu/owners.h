/* Who has the lock that a sleeping thread waits for, read from /proc and from its memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

#define SLEEP_ARGUMENTS 4
#define NO_OWNER "this kind of lock does not record its holder"

/* The call in which a thread sleeps. */
struct sleep_call {
	pid_t pid, tid;
	long number;
	uint64_t args[SLEEP_ARGUMENTS];
	long long sleeps; /* so far: while this stays the same, so does the call */
};

/* False if the thread is awake, gone, or closed to perfbpf. */
bool sleep_call_read(pid_t pid, pid_t tid, struct sleep_call *call);
bool sleep_call_goes_on(const struct sleep_call *call);
bool sleep_call_peek(const struct sleep_call *call, uint64_t address, void *to, size_t size);

/* The id that the owner has in its own PID namespace, or 0 with the reason in `why_not`. */
pid_t futex_owner(const struct sleep_call *call, const char **why_not);

struct file_owner {
	pid_t pid;
	bool shares; /* the lock is an open file's, which any process that has it can release */
};

typedef VEC(struct file_owner) file_owner_list;

/* The locks on the files that have been searched for. All zeroes is none. */
typedef VEC(struct file_search) file_searches;

bool waits_for_file_lock(const struct sleep_call *call);
/* The name of the file; the caller frees it. */
char *locked_file(const struct sleep_call *call);
/* The processes whose locks are in the way. False if the search gave up at the deadline. */
bool file_owners(const struct sleep_call *call, file_searches *searches, uint64_t deadline_ns,
		 file_owner_list *owners);
void file_searches_free(file_searches *searches);
