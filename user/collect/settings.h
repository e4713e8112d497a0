/* What the user chose for each part of the collector. A part is given only its own. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "profile/profile.h"

#define MAX_TARGET_PIDS 1024
#define DEFAULT_HEAP_OVERHEAD 0.0025

typedef VEC(pid_t) pid_list;

/* One of the first six says what to profile. */
struct target_settings {
	pid_list pids;
	char **command; /* ends with NULL */
	const char *cgroup, *container, *unit;
	bool all; /* the whole machine */
	bool no_children;
	bool command_stdout_to_stderr; /* so that the report alone is on stdout */
};

enum timing_mode {
	TIMING_MODE_AUTO,    /* sampled, but exact for a command */
	TIMING_MODE_SAMPLED, /* where requests are very cheap */
	TIMING_MODE_EXACT,
};

struct request_settings {
	const char *marker; /* the text of --request; NULL for sockets */
	enum timing_mode timing;
	enum endpoints_mode endpoints;
	bool tls;
};

struct cpu_settings {
	const char *event; /* the text of --event; NULL for the CPU timer */
	unsigned int sample_hz;
};

struct heap_settings {
	enum heap_mode mode;
	double overhead; /* the share of the target's CPU time that sampling may add */
};

struct collect_options {
	struct target_settings target;
	struct request_settings requests;
	struct cpu_settings cpu;
	struct heap_settings heap;
	enum syscalls_mode syscalls;
	int64_t memory_limit_bytes; /* 0 for the cgroup's or the machine's */
	const char *pauses;	    /* "off", "usdt:...", or NULL for the known runtimes */
	double max_overhead;	    /* a share of the target's CPU time; 0 for no limit */
	bool own_intervals;	    /* the caller takes them, with collector_interval() */
	/*
	 * Only the signals that intervals hold. Such a collector can run for ever, and is closed
	 * without collector_finish().
	 */
	bool totals_only;
	int wake_fd;  /* unless 0, collector_run() returns once it is readable */
	bool verbose; /* libbpf's own messages go to stderr */
};
