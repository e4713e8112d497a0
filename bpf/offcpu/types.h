/* The causes of waits, as user space reads them. */
#pragma once

#include "bpf/task/types.h"

/*
 * A cause is one place in the code waiting for one object. The first ones, which take the waits
 * that find the table full, stand for a role and a reason.
 */
#define CAUSES 8192
#define FIRST_CAUSE (1 + WAIT_ROLES * WAIT_REASONS)
/* Four for each doubling, of units of 1,024 ns. */
#define WAIT_BUCKETS 102
#define WAIT_STEP_BITS 2
#define WAIT_UNIT_BITS 10

enum object_kind {
	OBJECT_NONE,
	OBJECT_LOCK, /* the object is its address; the others are keys of `objects` */
	OBJECT_FILE,
	OBJECT_PEER,
	OBJECT_STOP,	/* the thread is stopped */
	OBJECT_VARIOUS, /* one place has waited for too many */
};

struct cause {
	__u64 count __own_cache_line;
	__u64 total_ns, min_ns, max_ns;
	__u64 sampled_ns; /* the total when a wake was last sampled */
	__u64 revised_ns;
	__u64 hold_ns;
	__u32 holds;
	__u32 sampled_jiffy;
	/* The waiting, in any cause, that was charged to holders as they ended a wait of this. */
	__u64 blame_ns;
	__u32 buckets[WAIT_BUCKETS];

	/* These seldom change, and share their cache line only with the longest waits. */
	__u64 object;
	__u32 batch_ns; /* see counting.h */
	bool wants_stack;
	bool holds_interpreter_lock;
	bool is_helpers; /* it passed for a wait aside, until a request's path led through it */
	__u8 role, reason, object_kind, construct;
	__u8 revised_role, revised_reason; /* what the end of a wait showed it to be */
	__u16 slot;
	__u16 origin;  /* the cause that its waits began in, and that has their stacks; or 0 */
	__u16 objects; /* causes at the same place */
};

#define LOCK_QUEUES 2048

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each lock has its own cache line */
struct lock_queue {
	__u64 key __own_cache_line;
	/* One word, so that it changes at once: the times of leaving less those of coming, and in
	 * the lowest bits the number of waiters. */
	__u64 sum;
	__u64 charged;	/* queue_waiting() at the last release */
	__u64 since_ns; /* that release, or the first waiter's coming */
};

struct peer {
	__u16 family, port;
	__u8 address[16];
};

#define PATH_BYTES 512
#define PATH_NAME_BYTES 256

struct object {
	struct peer peer;
	__u32 length, claimed;
	bool complete;
	/* A Unix socket's path, or a file's names from the last to the first, each with its NUL. */
	char path[PATH_BYTES + PATH_NAME_BYTES];
};

struct cause_control {
	__u32 taken __own_cache_line;
	__u8 wake_halvings; /* of the rate at which wakes are sampled */
	__u64 next_wake_sample_ns;
};
