/*
 * The data model. Member names are the JSON keys of docs/profile.schema.json, but for those that
 * fields.c lists with ROW_AS().
 *
 * collect/ fills what is measured, and analyze/ the members marked "derived". A value that could
 * not be measured is NAN or UNKNOWN_COUNT, is saved as null, and has its reason in `unavailable`.
 * A new member takes a place in fields.c and a key in the schema; a test holds the three together.
 * Strings belong to the profile (profile_text); NULL reads as "".
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/enum_names.h"
#include "profile/phase.h"
#include "util/texts.h"
#include "util/vec.h"

#define PROFILE_FORMAT 1
#define UNKNOWN_COUNT INT64_MIN
#define ALERT_UTILIZATION 0.8 /* of a limit or a budget */
/* From this utilization on, the threads that a runnable one waits for are the target's own. */
#define FULL_UTILIZATION 0.8

/* Thread-seconds. The five states sum to the threads' life in the window. */
struct time_split {
	double on_cpu_s, runnable_s, throttled_s, blocked_s, idle_s;
	double blocked_by_s[WAIT_REASONS]; /* the parts of blocked_s */
};

struct cpu_use {
	double seconds;
	double cores;
	double utilization; /* derived */
};

struct distribution {
	double mean, p50, p95, p99, max;
};

/* The requests whose response time fell in [from_ms, to_ms). Times are sums over them. */
struct response_bucket {
	double from_ms, to_ms;
	int64_t count;
	double total_ms, max_ms;
	double queued_ms[PHASES]; /* before the first read, by what the serving thread was doing */
	double served_ms[PHASES]; /* from the first read on */
};

#define NO_WAIT UNKNOWN_COUNT /* in place of an index into profile.waits */

/* What one cause took from some requests. It is part of their time in that wait's reason. */
struct wait_part {
	int64_t wait;
	double from_ms; /* of their bucket in the histogram; of a slow request, its response time */
	double queued_ms, served_ms; /* sums over the requests */
};

typedef VEC(struct wait_part) wait_part_list;

struct slow_request {
	double at_s; /* its arrival, counted from the start of the window */
	double response_ms;
	double pause_ms;  /* of its time, in collector pauses; NAN if none were probed */
	const char *peer; /* the client's address and port; empty for markers and Unix sockets */
	int64_t port, pid, tid; /* where it came in, and who answered */
	double queued_ms[PHASES], served_ms[PHASES];
	wait_part_list waits;
};

/* A part of a request's time is in a phase, or is one of these. */
enum path_kind {
	PATH_QUEUED = PHASES,
	PATH_NONE,
	PATH_KINDS
};
ENUM_NAMES(phase, "lock", "disk", "network", "pipe", "sleep", "child", "page_fault", "other",
	   "runtime", "running", "runnable", "throttled", "queued", "");
_Static_assert(sizeof(phase_names) == sizeof(char * [PATH_KINDS + 1]), "a phase has no name");

struct path_part {
	int kind;     /* a phase, or a path_kind */
	int64_t wait; /* or NO_WAIT */
	double ms;
};

typedef VEC(struct path_part) path_part_list; /* largest first */

/* Derived: where the time of the mean request of some group goes. */
struct request_path {
	int64_t count;
	double response_ms;
	/* The largest part, once queued time is given to what the serving thread was doing. */
	struct path_part cause;
	path_part_list parts; /* they sum to response_ms */
};

struct response_histogram {
	VEC(struct response_bucket) buckets; /* ascending; only those that are not empty */
};

/* A listening TCP port or Unix socket. */
struct port {
	int64_t port;	      /* 0 for a Unix socket */
	const char *path;     /* of a Unix socket */
	const char *protocol; /* a name from the table of protocols */
	int64_t count;
	double per_second; /* derived */
	struct distribution response_ms;
};

/* What else happened on the target's sockets or markers. */
struct traffic {
	int64_t pipelined;   /* round trips that carried several requests, scaled from a sample */
	int64_t multiplexed; /* round trips of HTTP/2 connections */
	int64_t tls_handshakes; /* their round trips are not counted as requests */
	int64_t unanswered_reads, unasked_writes;
	int64_t upstream_round_trips;
	int64_t cut_at_start; /* counted requests that began before the window */
	int64_t open_at_end;  /* requests that the window's end cut, read or not; not counted */
	double open_at_end_s; /* how long those had been open, summed */
	int64_t arrived;      /* in the window, whatever became of them */
	int64_t refused;      /* attempts to connect that found a backlog full */
	int64_t abandoned;    /* their client left before the reply */
};

#define OLD_S 1.0

struct open_requests {
	int64_t count;
	int64_t old; /* of them, open for OLD_S or more */
	double oldest_s;
};

/* What waited at the end of the window, by the state of the sockets. */
struct backlog {
	bool seen; /* false, and saved as null, unless it has accepted or listening sockets */
	struct open_requests unaccepted, unread;
	struct open_requests held;   /* read, and no thread is back at their sockets */
	struct open_requests parked; /* read, and a thread waits for more */
	/* Of the parked, those that no later request has overtaken, and: */
	struct open_requests owed;     /* whose protocol promises a reply */
	struct open_requests doubtful; /* that may or may not be waiting for one */
	struct open_requests upstream; /* the target's own calls */
	const char *upstream_peer;     /* of the oldest of those */
	double open_s;		       /* the time of the first four inside the window, summed */
	int64_t connections;
	int64_t served;		 /* of them, with a reply in the last OLD_S */
	double quiet_s;		 /* since the last reply; NAN if none is known */
	double upstream_quiet_s; /* likewise, since the last from an upstream */
	double usual_s; /* p95 of R, when requests last completed: the mean of its processes' */
	double usual_weight; /* the requests behind that */
	int64_t refused, abandoned;
	double abandoning_s; /* for how long clients have kept leaving */
	double stopped_s;    /* by a signal, a debugger or a freezer; 0 if it runs */
};

/* The target at one moment. */
struct survey {
	double at_s;
	int64_t unaccepted, unread, held, parked, upstream;
	int64_t connections;
	int64_t processes;    /* that have any */
	int64_t busy_threads; /* that serve, and are not free for another request */
};

/* Where a thread was at the end of the window. */
struct thread_place {
	int64_t pid, tid;
	const char *name;
	int phase;
	int64_t wait; /* or NO_WAIT */
	const char *syscall, *object;
	const char *function, *file;
	int64_t line;
	double seconds;	  /* for which it has been waiting there; NAN if it runs */
	bool has_request; /* or it fell asleep when one came, before perfbpf did */
	bool serves, for_work, stopped;
};

enum hang_evidence {
	HANG_NONE,
	HANG_STOPPED,
	HANG_UNREAD,
	HANG_HELD,
	HANG_UPSTREAM,
	HANG_SILENT,
	HANG_DEADLOCK, /* in a program that has no requests, and does nothing else */
};
ENUM_NAMES(hang_evidence, "", "stopped", "unread", "held", "upstream", "silent", "deadlock");

/* Derived. */
struct hang {
	bool seen;	/* false: saved as null */
	double since_s; /* from the start of the window; below 0 if it began earlier */
	int64_t waiting;
	enum hang_evidence evidence;
	bool stopped;
	VEC(struct thread_place) threads; /* the likeliest first */
};

/* A pause in service. */
struct stall {
	double at_s, ms;
	int64_t requests; /* that it held up */
	int phase;
	int64_t wait; /* or NO_WAIT */
	const char *function, *file;
	int64_t line;
	int64_t pid, tid;
	bool open;	 /* the window ended first */
	bool by_perfbpf; /* it was placing probes, or taking them out */
};

/* What kept an event loop from its other requests. */
struct loop_block {
	const char *function, *file;
	int64_t line;
	int64_t wait; /* derived; NO_WAIT for computing, which is measured */
	int64_t count;
	double total_ms, mean_ms, max_ms;
};

enum pool_kind {
	POOL_NONE,
	POOL_THREADS,
	POOL_PROCESSES,
	POOL_CONNECTIONS,
	POOL_UPSTREAM,
};
ENUM_NAMES(pool_kind, "", "threads", "processes", "connections", "upstream connections");

/* Derived: something of which requests need one each, and of which none is free. */
struct pool {
	bool seen; /* false: saved as null */
	enum pool_kind kind;
	int64_t size;
	double hold_ms, ceiling;
	double queued; /* requests that wait for one, on average */
};

/* A client that had no room for its reply. */
struct slow_client {
	const char *peer; /* empty for a Unix socket */
	double seconds;
	int64_t unsent_bytes; /* the most that waited in the socket */
};

struct caveat {
	const char *id, *text;
};

struct process_requests {
	bool seen; /* false: saved as null */
	int64_t count;
	double per_second, demand_ms, in_flight; /* derived */
	struct distribution response_ms;
	double split_ms[PHASES]; /* of the mean request */
};

enum request_source {
	SOURCE_NONE,
	SOURCE_SOCKETS,
	SOURCE_UPROBE,
	SOURCE_USDT,
	SOURCE_SYSCALL,
};
ENUM_NAMES(request_source, "", "sockets", "uprobe", "usdt", "syscall");

enum request_unit {
	UNIT_NONE,
	UNIT_REQUESTS,
	UNIT_ROUND_TRIPS, /* most traffic is opaque */
};
ENUM_NAMES(request_unit, "", "requests", "round trips");

/* What the requests of some group ask of one upstream. NAN if none of them was traced. */
struct upstream_use {
	double calls_per_request, ms_per_request;
};

/* The calls of one name that an endpoint makes to one peer. */
struct upstream {
	const char *peer, *protocol, *name;
	bool named; /* or else the name says why there is none */
	double calls_per_request, round_trips_per_request, errors_per_request, ms_per_request;
	int64_t most_calls;	     /* of one request */
	const char *function, *file; /* that makes them */
	int64_t line;
	struct upstream_use slow, slow_for_endpoint; /* as in stack_request */
};

enum endpoint_kind {
	ENDPOINT_NAMED,
	ENDPOINT_UNNAMED, /* requests whose name cannot be known */
	ENDPOINT_OTHER,	  /* those past the limit of names */
	/* These two have CPU time, and no requests. */
	ENDPOINT_UNKNOWN,
	ENDPOINT_NONE,
};
ENUM_NAMES(endpoint_kind, "named", "unnamed", "other", "unknown", "none");

/* Of an endpoint's requests that were followed from their read to their reply. */
struct traced_work {
	int64_t count;
	double share;  /* of all its requests, that they stand for */
	bool in_tasks; /* goroutines or asyncio's tasks served them, so the times below are void */
	double demand_ms, demand_ms_error;
	double unsure_share;
	double unanswered_cpu_s; /* of others, that got no reply in the window */
};

enum demand_source {
	DEMAND_NONE,
	DEMAND_TRACED,
	DEMAND_SAMPLES,
};
ENUM_NAMES(demand_source, "", "traced", "samples");

/* The requests of one name. */
struct endpoint {
	const char *name, *protocol;
	enum endpoint_kind kind;
	const char *why;	     /* what a row without a name of its own has */
	const char *process, *group; /* their names */
	int64_t count, count_error, errors;
	/* Derived, down to `unsure_share`. */
	double per_second, demand_ms, demand_ms_error;
	enum demand_source demand_source;
	double cpu_s, cpu_share;
	double unsure_share; /* of its CPU time, that may be another endpoint's */
	struct distribution response_ms;
	double slow_from_ms;		    /* its own slowest 1% */
	double split_ms[PHASES], queued_ms; /* derived, like the next two */
	struct request_path path;
	/* If its traffic doubles and the rest stays. */
	struct {
		double per_second, ceiling, headroom;
	} doubled;
	VEC(struct upstream) upstreams; /* most time first */
	struct traced_work traced;
	struct response_histogram histogram;
	wait_part_list waits;
};

#define NO_ENDPOINT UNKNOWN_COUNT /* in place of an index into requests.endpoints */

/* The request that a stack was taken in. */
struct stack_request {
	int64_t endpoint;	/* or NO_ENDPOINT */
	bool slow;		/* it was among the slowest 1% of all */
	bool slow_for_endpoint; /* or of its own endpoint's */
};

enum endpoints_mode {
	ENDPOINTS_AUTO, /* as an option: exact while that is cheap. In a profile: an older one */
	ENDPOINTS_OFF,
	ENDPOINTS_SAMPLED,
	ENDPOINTS_EXACT,
};
ENUM_NAMES(endpoints_mode, "", "off", "sampled", "exact");

struct requests {
	bool seen; /* false: saved as null */
	enum request_source source;
	enum request_unit unit;
	int64_t count, count_error;
	int64_t round_trips; /* one can carry many requests */
	int64_t untimed;     /* of them; timed ones stand in for these in every figure of time */
	double per_second, demand_ms, in_flight; /* derived */
	struct distribution response_ms;
	struct distribution response_ms_error; /* derived: 95%, from the sampling; 0 without any */
	double timed_from_ms;		       /* every request that took this long was timed */
	double split_ms[PHASES]; /* derived: the mean request; sums to response_ms.mean */
	double queued_ms;	 /* derived: the part of that mean spent before the first read */
	struct {
		struct request_path mean, tail; /* of all requests, and of the slowest 1% */
	} path;
	struct response_histogram histogram;
	wait_part_list waits;		  /* by bucket and cause */
	VEC(struct slow_request) slowest; /* the ten slowest, slowest first */
	double slow_from_ms; /* the slowest 1%, as nearly as a bucket's edge gives it */
	enum endpoints_mode endpoints_mode;
	VEC(struct endpoint) endpoints; /* by the time that they hold the server; then the others */
	VEC(struct port) ports;		/* busiest first */
	VEC(struct caveat) caveats;	/* collect/ adds those of markers; the rest are derived */
};

enum ceiling_cause {
	CEILING_NONE,
	CEILING_CORES,
	CEILING_THREAD,
	CEILING_QUOTA,
	CEILING_WAIT,
};
ENUM_NAMES(ceiling_cause, "", "cores", "thread", "quota", "wait");

/* Derived. */
struct capacity {
	double xmax, headroom, ceiling;
	enum ceiling_cause limited_by;
	int64_t wait;		   /* the one that sets the ceiling, or NO_WAIT */
	const char *runtime_limit; /* "GIL", "GVL" or "event loop", if that is what sets it */
};

enum verdict_kind {
	VERDICT_NONE,
	VERDICT_BUSY,
	VERDICT_BLOCKED,
	VERDICT_STARVED,
	VERDICT_THROTTLED,
	VERDICT_IDLE,
	VERDICT_KINDS
};
ENUM_NAMES(verdict_kind, "", "busy", "blocked", "starved", "throttled", "idle");

enum health {
	HEALTH_UNKNOWN, /* saved as null; the verdict's text says what would settle it */
	HEALTH_HEALTHY,
	HEALTH_SATURATED,
	HEALTH_OVERLOADED,
	HEALTH_HUNG,
	HEALTHS
};
ENUM_NAMES(health, "", "healthy", "saturated", "overloaded", "hung");

/* Derived. */
struct verdict {
	enum verdict_kind kind;
	const char *text;
	enum health health;
};

#define TELLING_TOLERANCE 0.2 /* a check with a wider one proves little by passing */

/* Derived. */
struct check {
	const char *name;
	double ours, independent;
	bool ok;
	const char *text;
	double tolerance; /* the share of `ours` by which the two may differ */
};

/* Second measurements, which the checks compare with the first. */
struct evidence {
	double hooks_cpu_s;  /* by the clock, between the scheduler's switches */
	double kernel_cpu_s; /* by the kernel's own accounting */
	int64_t cpu_samples;
	double sample_hz;
	int64_t missed_switches; /* that no hook saw; the kernel's accounting stood in */
	double steal_s;		 /* of the whole machine */
	/* Connections with unread bytes or an unanswered request, sampled on a timer. */
	double in_flight_mean, in_flight_stddev;
	int64_t in_flight_samples;
	/*
	 * Request-seconds that the timer sees and N does not (never answered), less those that only
	 * N has (after the first write, before the window, or on a connection not yet known).
	 */
	double in_flight_offset_s;
};

/* Derived. Shares are of one process's or thread's samples. */
struct top_function {
	const char *function, *module;
	double self_share, kernel_share;
};

typedef VEC(struct top_function) top_function_list; /* largest sum of the two shares first */

/* Those of the hardware are unknown on a machine that has none. */
struct counters {
	int64_t cycles, instructions, cache_references, cache_misses;
	int64_t l1d_loads, l1d_misses, branches, branch_misses;
	double counted_share; /* the least time that one was on the hardware; below 1, they are
				 scaled */
	int64_t page_faults, major_faults, context_switches, migrations;
	/* Derived. */
	double ipc, cache_miss_rate, l1d_miss_rate, branch_miss_rate, instructions_per_request;
};

enum resource {
	RESOURCE_CPU,
	RESOURCE_MEMORY,
	RESOURCE_FDS,
	RESOURCE_PIDS,
	RESOURCE_STACK,
	RESOURCES
};
ENUM_NAMES(resource, "cpu", "memory", "fds", "pids", "stack");

/* A resource beside its limit, where the target is closest to it. */
struct resource_limit {
	enum resource resource;
	const char *owner;  /* the process, thread, cgroup or machine that the limit applies to */
	double used, limit; /* cores, bytes, descriptors, tasks and bytes */
	double utilization; /* derived */
	bool alert;	    /* derived */
};

enum language {
	LANGUAGE_NONE, /* in a profile from before frames had one */
	LANGUAGE_NATIVE,
	LANGUAGE_KERNEL,
	LANGUAGE_GO,
	/* From here on, a runtime's native code runs their frames. */
	LANGUAGE_PYTHON,
	LANGUAGE_JAVA,
	LANGUAGE_JAVASCRIPT,
	LANGUAGE_PHP,
	LANGUAGE_RUBY,
	LANGUAGES
};
ENUM_NAMES(language, "", "native", "kernel", "go", "python", "java", "javascript", "php", "ruby");

struct thread {
	int64_t tid; /* 0 when the row sums several exited threads */
	const char *name;
	int64_t count;	/* threads in this row */
	bool serves;	/* it read, answered or worked on requests */
	bool runs_loop; /* derived: that of Node or asyncio */
	struct time_split time;
	double polling_s; /* of on_cpu_s: io_uring's polling thread spinning, by its samples */
	top_function_list functions;
};

/* Unknown, with the reason under "processes.heap", where the probes did not see enough of it. */
struct process_heap {
	int64_t count, bytes, count_error, bytes_error; /* as in struct heap */
	int64_t observed;
	int64_t live_count, live_bytes;
};

struct process {
	int64_t pid;	   /* 0 when the row sums several exited processes */
	int64_t inner_pid; /* in its own PID namespace; unknown if that is perfbpf's */
	const char *name, *cgroup;
	const char *group;   /* the name of its row in profile.groups */
	const char *command; /* these three as in job_process; only of a launched command's */
	double start_s, end_s;
	enum language language; /* of its runtime, if one was recognized */
	/* Derived: for how long it held its GIL or GVL. NAN without one. */
	double interpreter_lock_s;
	struct cpu_use cpu;
	struct process_requests requests;
	struct time_split time;
	struct verdict verdict;
	struct backlog backlog;
	struct counters counters;
	top_function_list functions;
	struct {
		/* Its own, shared pages included; unknown if never read. */
		int64_t rss_bytes, peak_bytes;
	} memory;
	struct process_heap heap;
	VEC(struct thread) threads; /* most CPU first */
};

enum group_kind {
	GROUP_NONE,
	GROUP_CONTAINER,
	GROUP_UNIT,
	GROUP_CGROUP,
	GROUP_KERNEL,
};
ENUM_NAMES(group_kind, "", "container", "unit", "cgroup", "kernel");

/* The target's processes in one container, unit or other cgroup. */
struct group {
	enum group_kind kind;
	const char *name; /* unique in the profile */
	const char *cgroup;
	const char *pod_namespace, *pod, *container; /* each empty where it does not apply */
	int64_t processes;
	struct cpu_use cpu;
	struct process_requests requests;
	struct time_split time;
	struct verdict verdict;
	struct backlog backlog;
};

/* One stretch of the window, usually a second. They follow each other, and add up to it. */
struct interval {
	double start_s, seconds;
	struct cpu_use cpu;
	struct process_requests requests;
	struct time_split time;
};

#define NO_JOB_PROCESS UNKNOWN_COUNT /* in place of an index into job.processes */

/* One process of a launched command, or one of several programs that it ran in turn. */
struct job_process {
	int64_t pid;
	int64_t parent; /* an earlier one, or NO_JOB_PROCESS */
	const char *program, *command;
	bool forked;	  /* it never called exec, so the command is its parent's */
	bool replaces;	  /* its parent became it, by exec */
	bool parent_busy; /* its parent was computing when it exited, and so not waiting for it */
	double start_s, end_s; /* the second is NAN if it outlived the window */
	double cpu_s, runnable_s;
	double waits_s[WAIT_REASONS];
	int64_t pipe_peer; /* that it mostly waited for at a pipe, or NO_JOB_PROCESS */
	/* Its descendants that have no row of their own. */
	int64_t brief_count;
	double brief_cpu_s, brief_runnable_s;
	double chain_s;	 /* derived: of its steps */
	int chain_phase; /* derived: what it mostly did in them; PATH_NONE if it has none */
};

/* All processes that ran one program, with or without a row of their own. */
struct job_program {
	const char *name;
	int64_t count;
	double cpu_s;
	double chain_s; /* derived */
};

/* One of the equal parts of a job's length. */
struct job_slot {
	double start_s, seconds;
	double cpu_s, runnable_s;
	const char *program; /* that used most of that CPU time */
	double program_cpu_s;
};

enum job_phase_kind {
	JOB_WAITING,
	JOB_SERIAL,
	JOB_PARALLEL,
	JOB_FULL, /* parallel, on all its cores */
	JOB_PHASE_KINDS
};
ENUM_NAMES(job_phase_kind, "waiting", "serial", "parallel", "full");

/* Derived: a stretch with one level of CPU use, and one mix of programs. */
struct job_phase {
	double start_s, seconds;
	double cores, ready_cores; /* threads that ran, and that ran or were ready to, on average */
	enum job_phase_kind kind;
	const char *program; /* that used most CPU time */
	int64_t process;     /* that has most of the chain in it, or NO_JOB_PROCESS */
	double process_share;
};

/* Derived: a stretch in which the job's end waited for one process. */
struct job_step {
	double start_s, seconds;
	int64_t process;
};

/* What a launched command ran. */
struct batch_job {
	bool seen;     /* false: saved as null */
	int64_t count; /* of processes */
	double seconds;
	const char *cores_text;		  /* derived: whether more cores would help */
	double chain_split_s[PHASES];	  /* derived: sums to `seconds` */
	VEC(struct job_program) programs; /* most CPU first */
	VEC(struct job_phase) phases;	  /* these four are in the order of time */
	VEC(struct job_step) chain;
	VEC(struct job_slot) slots;
	VEC(struct job_process) processes;
};

/* Derived: one thing to change. */
struct finding {
	const char *id;	    /* "lock_contention", ... */
	const char *text;   /* the evidence */
	const char *advice; /* what to try */
	const char *function, *file;
	int64_t line;	  /* 0 if unknown */
	double cost;	  /* what ranks it: the share of the time in question that it takes */
	const char *gain; /* what a fix would bring, in words */
	/* Those words' figures, all estimates. NAN where the gain is of another kind. */
	double gain_share;
	double speedup;		 /* if clients send more as it gets faster */
	double speedup_unqueued; /* if the load stays the same, and the queue drains */
};

enum syscalls_mode {
	SYSCALLS_AUTO, /* as an option: exact while that is cheap, then sampled */
	SYSCALLS_OFF,
	SYSCALLS_SAMPLED, /* counts are estimates */
	SYSCALLS_EXACT,
};
ENUM_NAMES(syscalls_mode, "", "off", "sampled", "exact");

struct syscall_total {
	const char *name;
	int64_t count;
	int64_t count_error; /* the half-width of a 95% interval; 0 if the count is exact */
	int64_t errors;
	double total_s;
	int64_t would_block;	/* of the errors: EAGAIN and EINPROGRESS */
	const char *last_error; /* a recent one of the other errors, in words */
	int64_t returned_zero;	/* calls; of a poll, those that found nothing */
	int64_t bytes;		/* moved; unknown unless it is a read or a write of some kind */
};

/* A language runtime that some of the target's processes run. */
struct runtime_use {
	const char *name, *version;
	enum language language;
	int64_t processes;
	bool named;	     /* its frames have names */
	const char *why_not; /* if they have none */
	/* Times that it stopped all its threads, by its own count; unknown if it keeps none. */
	int64_t pauses;
	double pause_ms;
};

/* A function at one line. Equal frames are stored once. */
struct frame {
	const char *function; /* "libc.so.6+0x1234" if no symbol covers the address */
	const char *file;
	int64_t line;	    /* 0 if unknown */
	const char *module; /* a path, "[kernel]", "[vdso]", "[uprobes]" or "[jit]" */
	bool inlined;	    /* into the next frame outwards */
	bool in_runtime;    /* native code of the runtime itself, whose frames have names */
	enum language language;
};

enum stack_end {
	STACK_NONE,
	STACK_WHOLE, /* it reaches the thread's entry */
	STACK_CUT,
	STACK_LOST,
};
ENUM_NAMES(stack_end, "", "whole", "cut", "lost");

struct stack {
	VEC(int64_t) frames; /* indexes into profile.frames, innermost first: kernel, then user */
	enum stack_end end;
};

struct cpu_sample {
	int64_t pid, tid; /* 0 where the rows of processes and threads sum exited ones */
	int64_t stack;	  /* an index into profile.stacks */
	int64_t count;
	bool has_gil; /* or Ruby's GVL */
	struct stack_request request;
};

/* The time that threads spent in one stack during one stretch of the window. */
struct timed_stack {
	double from_s, to_s;
	int64_t stack; /* an index into profile.stacks */
	int64_t wait;  /* or NO_WAIT: they computed */
	double seconds;
};

struct hot_line {
	const char *file;
	int64_t line;
	double share;
};

struct caller {
	const char *function, *file;
	int64_t line; /* of the call; 0 if unknown */
	double share;
};

typedef VEC(struct caller) caller_list;

/* Derived. Every share is of all samples, and every list has its largest first. */
struct cpu_function {
	const char *function, *module, *file;
	double self_share;
	double kernel_share; /* in the kernel, with this as the innermost user frame */
	double total_share;  /* anywhere on the stack; recursion counts once */
	double self_s, total_s;
	double self_ms_per_request, total_ms_per_request;
	VEC(struct hot_line) lines; /* parts of self_share + kernel_share */
	caller_list callers;	    /* parts of total_share */
	caller_list own_callers;    /* like lines, by stack_own_frame(); empty for own code */
};

struct cpu_profile {
	const char *event;  /* the counter that took the samples; empty for the CPU timer */
	int64_t count;	    /* derived: of all samples */
	double whole_share; /* derived: of samples whose user stack reaches the thread's entry */
	VEC(struct cpu_function) functions; /* derived: largest self first */
	VEC(struct cpu_sample) samples;
};

struct waker {
	int64_t pid, tid; /* 0 for an interrupt. Threads of one name and function share a row, under
			     the ids of the one that ended most */
	const char *name; /* the thread's, or "timer interrupt", "disk interrupt", ... */
	const char *function, *file; /* the innermost frame of its own code, else of the kernel */
	int64_t line;
	bool in_target;
	double share; /* of the wait's time */
};

struct holder {
	int64_t pid, tid; /* the tid is 0 where only the process is known. Threads of one name and
			     line share a row, under the ids of the one that caused most */
	const char *name;
	const char *function, *file; /* where it releases the lock, or is while it holds it */
	int64_t line;
	bool in_target;
	bool still_holds; /* when it was last looked at */
	double share;	  /* of the waiting for the lock */
	double hold_ms;	  /* for how long one of its holds keeps others waiting */
};

struct wait_stack {
	int64_t pid, tid, stack; /* as in cpu_sample */
	int64_t count;
	double seconds; /* those of one wait sum to its own */
	struct stack_request request;
};

ENUM_NAMES(construct, "", "GIL", "GVL", "threading.Lock", "Mutex", "monitor", "ReentrantLock",
	   "sync.Mutex", "sleep", "condition", "channel", "select", "sync.WaitGroup",
	   "connection pool", "upstream", "client", "safepoint", "session");
_Static_assert(sizeof(construct_names) == sizeof(char * [CONSTRUCTS + 1]), "one has no name");

/* Every wait with one cause. Its totals are exact; its wakers and stacks are sampled. */
struct wait {
	enum wait_reason reason;
	enum construct construct;
	bool has_gil;	    /* the thread keeps that, or Ruby's GVL, while it waits */
	bool of_goroutines; /* no thread waits; the seconds are sampled, and nothing else is known
			     */
	bool idle;
	bool on_condition; /* its reason is a lock, but it sleeps on a condition variable */
	double seconds;
	int64_t count;
	double p50_ms, p99_ms, max_ms;
	const char *syscall; /* empty in a page fault */
	const char *object;  /* a path, an address and port, a lock's symbol or address, or empty */
	const char *thread;  /* the name of one that waits */
	const char *function, *file; /* the innermost frame of the program's own code */
	int64_t line;
	VEC(struct waker) wakers;   /* largest first */
	VEC(struct holder) holders; /* of a lock, by the waiting that each caused; largest first */
	const char *holder_unknown; /* why its present holder is not among them, or empty */
	/* What the target's threads that ended it were doing meanwhile, as shares of its time. */
	struct {
		double running, runnable;
		double waiting; /* in the one other cause that they waited in most, which is: */
		int64_t wait;	/* or NO_WAIT */
	} behind;
	/* Of a lock: how long one holder keeps it, from handovers. NAN if none was seen. */
	double hold_ms;
	/* Derived, unless it is idle. */
	double ms_per_request;	    /* queued behind it, and served */
	double response_without_ms; /* R less that: an estimate */
	int64_t root;		    /* the wait at the end of its chain; itself if there is none */
	const char *chain;	    /* that chain as a sentence; only for the largest few */
	VEC(struct wait_stack) stacks; /* can be empty, if its snapshots were lost */
};

struct deadlocked_thread {
	int64_t pid, tid;
	const char *name;
	const char *lock;	     /* like a wait's object; empty if it joins the next thread */
	const char *function, *file; /* where it waits; empty outside the target */
	int64_t line;
	bool in_target;
};

struct deadlock {
	double seconds; /* for how long it was seen to last; it may have begun before the window */
	VEC(struct deadlocked_thread) threads; /* each waits for the next, the last for the first */
};

/* A process that had a CPU while a thread of the target was ready to run. */
struct preemptor {
	int64_t pid; /* 0 outside perfbpf's PID namespace */
	const char *name;
	bool in_target;
	double share; /* of the runnable time whose preemptor is known */
};

/* The blocks of more than half of up_to_bytes, and no more than it. */
struct size_class {
	int64_t up_to_bytes, count;
	int64_t live_count, live_bytes; /* unknown unless the mode is "live" */
};

typedef VEC(struct size_class) size_class_list;

struct heap_stack {
	int64_t pid, tid, stack; /* as in cpu_sample */
	double share;		 /* of its site, by a sample of the calls */
	struct stack_request request;
	double share_error;
	double bytes_share; /* by the sizes in that sample */
};

struct heap_site {
	const char *function, *file; /* the caller of the allocator, or of its wrappers */
	int64_t line;
	/* Sampled: estimates, with the half-width of a 95% interval; unknown if they cannot be
	 * scaled. */
	int64_t count, bytes, count_error, bytes_error;
	double count_share, bytes_share;       /* of all sites in its list; always known */
	double per_request, bytes_per_request; /* derived */
	/* Of the blocks allocated in the window. Unknown unless the mode is "live". */
	int64_t live_count, live_bytes, peak_bytes;
	double mean_age_s, oldest_age_s;
	int64_t holes_bytes; /* between its live blocks and the next of any site; half of each gap
			      */
	VEC(int64_t) live_bytes_over_time; /* evenly spaced over the window; at most 64 */
	double growth_bytes_per_s;	   /* derived: 0 unless that series rises steadily */
	bool leak;			   /* derived */
	size_class_list size_classes;
	VEC(struct heap_stack) stacks; /* largest first; can be empty */
};

typedef VEC(struct heap_site) heap_site_list;

enum heap_mode {
	HEAP_MODE_NONE,
	HEAP_MODE_OFF,
	HEAP_MODE_SAMPLED,
	HEAP_MODE_EXACT,
	HEAP_MODE_LIVE,
};
ENUM_NAMES(heap_mode, "", "off", "sampled", "exact", "live");

struct heap {
	enum heap_mode mode;
	const char *allocator;
	/* Unknown, with the reason under "heap.count", if nothing was probed or nothing can be
	 * scaled. */
	int64_t count, bytes, count_error, bytes_error;
	int64_t observed;		       /* calls that a probe saw */
	double per_request, bytes_per_request; /* derived */
	int64_t live_count, live_bytes;
	int64_t older_freed;		  /* blocks from before the window */
	double fragmentation_bytes_per_s; /* derived: 0 without evidence of it */
	double unprobed_cpu_share;	  /* of processes that were too young to have probes */
	size_class_list size_classes;
	heap_site_list sites; /* most bytes first */
	heap_site_list mmaps; /* anonymous mappings, apart from all the figures above */
	VEC(int64_t) leaks;   /* derived: indexes into sites, fastest first */
};

struct memory_sample {
	double at_s;
	int64_t rss_bytes;
	int64_t file_bytes; /* the part that is pages of files */
};

enum limit_source {
	LIMIT_FROM_NONE,
	LIMIT_FROM_OPTION,
	LIMIT_FROM_CGROUP,
	LIMIT_FROM_MACHINE,
};
ENUM_NAMES(limit_source, "", "option", "cgroup", "machine");

struct memory {
	int64_t rss_bytes, peak_bytes; /* pages that processes share count once */
	int64_t limit_bytes;
	enum limit_source limit_source;
	double trend_mb_per_hour, hours_to_limit; /* derived; 0 hours if passed, -1 for never */
	double level_s; /* derived: since a steady rise levelled off; 0 if none did */
	VEC(struct memory_sample) samples; /* at most 256 */
};

struct pause_kind {
	const char *name; /* "generation 2", or the JVM's name for the operation */
	int64_t count;
	double total_ms, mean_ms, p50_ms, p95_ms, max_ms;
};

struct pause_summary {
	bool seen;	     /* false, and saved as null, unless markers were probed */
	const char *markers; /* "python:gc__start,gc__done" */
	int64_t count;
	double total_ms, mean_ms, p50_ms, p95_ms, max_ms;
	VEC(struct pause_kind) kinds; /* most time first */
	int64_t slowest_overlapped;   /* how many of requests.slowest have a pause_ms above 0 */
};

/* Waits of the target's threads for a kernel lock that perfbpf held. They count as runnable. */
struct own_stall_totals {
	int64_t count;
	double total_ms, max_ms;
};

/* perfbpf placing the uprobes of one file, or removing them. Mostly it only waits for RCU. */
struct probe_change {
	double at_s, ms;
	double cpu_ms;	/* at real-time priority, so it can preempt the target */
	double held_ms; /* the longest that a thread of the target waited for it */
};

struct named_text {
	const char *name, *text;
};

struct named_count {
	const char *name;
	int64_t count;
};

/* One bucket of the response times of one row of profile.processes. */
struct process_responses {
	const char *process, *group; /* its name, and that of its group */
	int64_t count;
	double total_ms, from_ms;
};

enum target_kind {
	TARGET_NONE,
	TARGET_PID,
	TARGET_COMMAND,
	TARGET_CGROUP,
	TARGET_SYSTEM,
};
ENUM_NAMES(target_kind, "", "pid", "command", "cgroup", "system");

enum window_end {
	ENDED_BY_NONE,
	ENDED_BY_DURATION,
	ENDED_BY_SIGNAL,
	ENDED_BY_EXIT,
};
ENUM_NAMES(window_end, "", "duration", "signal", "exit");

enum contrast_kind {
	CONTRAST_ENDPOINT, /* its share of the requests */
	CONTRAST_TIME,	   /* ms of a request */
	CONTRAST_CALLS,	   /* of a request */
	CONTRAST_FUNCTION, /* ms of CPU time of a request */
	CONTRAST_KINDS
};
ENUM_NAMES(contrast_kind, "endpoint", "time", "calls", "function");

/* Something that the slowest requests have more of. */
struct contrast {
	enum contrast_kind kind;
	const char *name;
	double slow, others;
};

/* The requests that --endpoint and --slow have left of a profile. */
struct narrowed {
	bool seen;	      /* false: saved as null */
	const char *endpoint; /* or empty */
	bool slow;
	double from_ms;			 /* the least response time of their buckets */
	double request_share, cpu_share; /* of the whole profile's */
	/* With `slow`: the rest of the same endpoints' requests. */
	int64_t others;
	double others_ms;
	VEC(struct contrast) contrasts;
};

struct profile {
	struct {
		enum target_kind kind;
		const char *name;
		const char *cgroup; /* its path, without the mount point */
		VEC(int64_t) pids;
	} target;
	struct {
		double start_unix_s, seconds;
		enum window_end ended_by;
	} window;
	struct narrowed narrowed;
	struct cpu_use cpu;
	double quota_cores; /* the tightest CPU quota; 0 when there is none */
	struct requests requests;
	struct traffic traffic;
	struct backlog backlog;
	VEC(struct survey) surveys;	 /* at most 256 */
	VEC(struct thread_place) places; /* only if requests had been open for long */
	struct hang hang;
	VEC(struct stall) stalls;	    /* longest first */
	VEC(struct loop_block) loop_blocks; /* most time first */
	struct pool pool;
	VEC(struct slow_client) slow_clients; /* longest first */
	struct capacity capacity;
	struct time_split time;
	struct verdict verdict;
	VEC(struct check) checks;
	struct evidence evidence;
	VEC(struct process) processes; /* most CPU first */
	VEC(struct group) groups;      /* most CPU first */
	enum syscalls_mode syscalls_mode;
	VEC(struct syscall_total) syscalls; /* most calls first */
	struct counters counters;
	VEC(struct resource_limit) limits;
	VEC(struct finding) findings;	    /* most costly first */
	VEC(struct interval) intervals;	    /* at most 256 */
	VEC(const char *) notes;	    /* sentences for the reader */
	VEC(struct named_text) unavailable; /* saved as an object: dotted path to reason */
	VEC(struct named_count) lost;	    /* saved as an object; zero counts too */
	struct {
		double cpu_s;		/* perfbpf's own process */
		int64_t rss_bytes;	/* its peak, with its BPF maps */
		double target_overhead; /* share of the target's CPU, by the hooks' own timing */
		double startup_s;	/* until the window opened */
		VEC(struct named_count) lowered_rates; /* an object: signal to 1 in how many */
		struct own_stall_totals stalls;
		VEC(struct probe_change) probe_changes; /* oldest first; the 256 costliest */
	} self_cost;
	VEC(struct wait) waits;		  /* largest first, the idle ones after all others */
	VEC(struct preemptor) preemptors; /* largest first */
	VEC(struct deadlock) deadlocks;	  /* longest first */
	struct heap heap;
	struct memory memory;
	struct pause_summary pauses;
	VEC(struct runtime_use) runtimes; /* most processes first */
	struct batch_job job;
	struct cpu_profile cpu_profile;
	VEC(struct timed_stack) timed_stacks; /* oldest first */
	VEC(struct stack) stacks;
	VEC(struct frame) frames;
	struct texts texts;
	VEC(const char *) foreign_names;	 /* see ENUM_FOREIGN */
	VEC(struct process_responses) responses; /* never saved */
};
