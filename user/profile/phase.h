/* The states of a request. The kernel side includes this too, so it includes nothing. */
#pragma once

#define LEAST_STALL_MS 50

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
