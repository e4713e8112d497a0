/* The states of a request. The kernel side includes this too, so it includes nothing. */
#pragma once

#define LEAST_STALL_MS 50
#define LEAST_TURN_MS 15 /* of an event loop, to count as blocking it */

enum wait_reason {
	WAIT_LOCK,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_SLEEP,
	WAIT_CHILD,
	WAIT_PAGE_FAULT,
	WAIT_OTHER,
	WAIT_REASONS
};

/* What a request can be doing. The first WAIT_REASONS phases are the values of wait_reason. */
enum phase {
	PHASE_RUNTIME = WAIT_REASONS, /* parked in an event loop or a language's scheduler */
	PHASE_RUNNING,
	PHASE_RUNNABLE,
	PHASE_THROTTLED,
	PHASES
};

/* What a wait is in its language's terms. */
enum construct {
	CONSTRUCT_NONE,
	CONSTRUCT_GIL,
	CONSTRUCT_GVL,
	CONSTRUCT_PYTHON_LOCK,
	CONSTRUCT_RUBY_MUTEX,
	CONSTRUCT_MONITOR,
	CONSTRUCT_REENTRANT_LOCK,
	CONSTRUCT_GO_MUTEX,
	CONSTRUCT_SLEEP,
	CONSTRUCT_CONDITION, /* also a queue, a future or a join */
	CONSTRUCT_CHANNEL,
	CONSTRUCT_SELECT,
	CONSTRUCT_WAIT_GROUP,
	CONSTRUCT_CONNECTION_POOL,
	/* A goroutine's, whose socket is not known. */
	CONSTRUCT_UPSTREAM,
	CONSTRUCT_CLIENT,
	CONSTRUCT_SAFEPOINT,
	CONSTRUCT_SESSION,
	CONSTRUCTS
};

/* Only its holder can run the language's code. */
#define construct_is_interpreter_lock(construct)                                                   \
	((construct) == CONSTRUCT_GIL || (construct) == CONSTRUCT_GVL)
/* The runtime can make a thread wait for these at any line. */
#define construct_is_runtimes_own(construct)                                                       \
	(construct_is_interpreter_lock(construct) || (construct) == CONSTRUCT_SAFEPOINT)
/* One that the program takes. */
#define construct_is_lock(construct)                                                               \
	((construct) >= CONSTRUCT_PYTHON_LOCK && (construct) <= CONSTRUCT_GO_MUTEX)
/* Only the kernel side can give a wait these, since they change how its time is counted. */
#define construct_holds_up(construct)                                                              \
	((construct) >= CONSTRUCT_GIL && (construct) <= CONSTRUCT_SLEEP)
