/* Measures a target for one window, and fills a profile. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "profile/profile.h"
#include "util/error.h"

enum timing_mode {
	TIMING_MODE_AUTO,    /* sampled, but exact for a command */
	TIMING_MODE_SAMPLED, /* where requests are very cheap */
	TIMING_MODE_EXACT,
};

#define DEFAULT_HEAP_BUDGET 0.0025
#define MAX_TARGET_PIDS 1024

struct collect_options {
	VEC(pid_t) pids;
	char **command;			       /* in place of pids; ends with NULL */
	bool command_stdout_to_stderr;	       /* so that the report alone is on stdout */
	const char *cgroup, *container, *unit; /* each in place of pids */
	bool all;			       /* the whole machine, in place of pids */
	bool no_children;
	const char *event; /* the text of --event; NULL for the CPU timer */
	unsigned int sample_hz;
	enum syscalls_mode syscalls;
	enum timing_mode timing;
	double max_overhead; /* a share of the target's CPU time; 0 for no limit */
	enum heap_mode heap;
	double heap_budget; /* the share of the target's CPU that sampling may add; 0 for the
			       default */
	int64_t memory_limit_bytes; /* 0 for the cgroup's or the machine's */
	const char
		*pauses; /* the text of --pauses: "off", "usdt:...", or NULL for known runtimes */
	const char *request; /* the text of --request; NULL for sockets */
	bool own_intervals;  /* the caller takes them, with collector_interval() */
	/*
	 * Only what intervals hold: no stacks, causes, syscalls, heap, pauses, counters or budgets.
	 * Such a collector can run for ever, and is closed without collector_finish().
	 */
	bool totals_only;
	int wake_fd;  /* with totals_only, unless 0: collector_run() returns once it is readable */
	bool verbose; /* libbpf's own messages go to stderr */
};

struct collector;

/*
 * Finds the target, then loads and attaches everything. A command is forked but held before its
 * exec, with the signal mask and dispositions of the moment. `options` and `profile` must outlive
 * the collector.
 */
struct collector *collector_open(const struct collect_options *options, struct profile *profile,
				 struct error *err);
/* Opens the window, lets a command run, and fills profile->target. */
int collector_start(struct collector *collector, struct error *err);
/*
 * Collects for up to `seconds`, or until a signal is caught. False once the target has exited or,
 * without totals_only, once the collector has lost its probes.
 */
bool collector_run(struct collector *collector, double seconds);
/* Why the probes that the options asked for were removed, after "because"; NULL if they stand. */
const char *collector_lost_probes(const struct collector *collector);
/* Whether a debugger or tracer is attached to the target now. */
bool collector_is_traced(const struct collector *collector);
/* Fills the target, window, heap, stacks and frames of an empty profile with the live census so
 * far. */
void collector_census(struct collector *collector, struct profile *census);
/*
 * Fills an empty profile with the time, requests and resident memory of each process and group
 * since the last call. `lost` and `self_cost` count from the start. After collector_finish(), it
 * gives the rest of the window, once.
 */
int collector_interval(struct collector *collector, struct profile *interval, struct error *err);
/*
 * Whether a new one should take over: it has lost its probes, or met too many cgroups or ports,
 * which it never forgets.
 */
bool collector_is_worn(const struct collector *collector);
double collector_elapsed_s(const struct collector *collector);
/* Closes the window, detaches, and fills the rest of the profile but for window.ended_by. */
int collector_finish(struct collector *collector, struct error *err);
/* The command's process, or 0. Once it is started, waiting for it is up to the caller. */
pid_t collector_command_pid(const struct collector *collector);
void collector_close(struct collector *collector);
