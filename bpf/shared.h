/* The types that the kernel side shares with user/collect. */
#pragma once

#include <stdbool.h>
#include <linux/types.h>

#include "user/profile/phase.h"

#define NAME_SIZE 16
#define CPU_MASK_WORDS 16
#define UNIX_PATH_SIZE 108

/* A slot is a syscall's number, plus SYSCALL_NUMBERS in the 32-bit table. */
#define SYSCALL_NUMBERS 512
#define SLOT_UNKNOWN (2 * SYSCALL_NUMBERS)
#define SYSCALL_SLOTS (SLOT_UNKNOWN + 1)
#define SLOT_NONE 0xffff

/* What a syscall does, as far as waits and sockets care. */
enum call_class {
	CALL_OTHER,
	CALL_READ, /* the descriptor is argument 0, from here to CALL_FILE_SYNC */
	CALL_READV,
	CALL_RECVFROM,
	CALL_RECVMSG,
	CALL_WRITE,
	CALL_SEND_FILE,
	CALL_CONNECT,
	CALL_FILE_LOCK,
	CALL_FILE_SYNC,
	CALL_SPLICE,
	CALL_ACCEPT,
	CALL_EPOLL, /* argument 0 names the set */
	CALL_POLL,
	CALL_SELECT,
	CALL_FUTEX,
	CALL_LOCK,
	CALL_SLEEP,
	CALL_CHILD,
	CALL_SYNC,
	CALL_FILE,
	CALL_SIGNAL,
};

enum scope {
	SCOPE_PROCESSES, /* those in `roots` */
	SCOPE_CGROUP,
	SCOPE_SYSTEM, /* every task in perfbpf's PID namespace */
};

struct settings {
	__u32 scope;
	__u32 cgroup_hierarchy; /* 0 for version 2 */
	__u64 cgroup_id;
	__u32 own_pid;
	__u32 cpu_count; /* possible CPUs */
	__u32 jiffy_ns;
	bool follow_children;
	bool totals_only; /* no causes, rivals or stacks */
	bool time_syscalls;
	bool track_blocks;
	bool samples_by_event; /* stacks come from a counter, not from the CPU timer */
	__u8 call_classes[SYSCALL_SLOTS];
};

#define HEAP_EVERY_PROCESS 0xffffffffU

enum pass {
	PASS_FIND, /* adopts the tasks in scope, lets go of others, and reports what changed */
	PASS_OPEN,
	PASS_PEEK, /* reports every thread, and leaves the window open */
	PASS_CLOSE,
};

/* Each doubling of the response time has 16 buckets, so one is at most 6% wide. */
#define BUCKET_STEP_BITS 4

struct bucket_key {
	__u64 process_id;
	__u32 endpoint;
	__u16 bucket;
	__u16 protocol;
};

/* What a pass over the connections does, beside reading TCP's counts. */
enum survey_step {
	SURVEY_BEGIN = 1,
	SURVEY_CHECK, /* compares them with the hooks' */
	SURVEY_PAUSE,
	SURVEY_RESUME, /* shares the gap's requests out among those to come */
	SURVEY_SETTLE, /* counts all that are not counted yet */
};

#define MAX_SURVEYED 16384

/* The keys of `connections`, since walking that table takes 2 ms even if it is empty. */
struct surveyed {
	bool open;   /* new connections are added */
	__u32 count; /* passes MAX_SURVEYED if some did not fit */
	__u64 sockets[MAX_SURVEYED];
};

struct survey {
	__u32 step;
	__u64 replies, irregular;
};

/* What user space and the programs tell each other while they run. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct control {
	__u64 window_start_ns, window_end_ns; /* both 0 until the window opens */
	__u64 peeked_ns;		      /* when a PASS_PEEK began; user space clears it */
	/* The syscall hooks count between these two times, each call as `burst_weight` calls. */
	__u64 burst_start_ns, burst_end_ns;
	__u32 burst_weight;
	__u32 pass;	     /* what the task iterator does next */
	__u64 pid_namespace; /* perfbpf's own, in which every reported id is given */
	__u64 own_program;   /* the kernel's open file, which perfbpf shares with its keepers */
	__u32 pid_level;
	__u32 timer_cpu; /* the CPU whose samples also count the requests in flight */
	bool saw_upstream;
	bool timing_sampled;
	bool untimed;	      /* the socket hooks are, or are about to be, detached */
	__u32 most_stood_for; /* by one timed request */
	__u8 sample_halvings, wake_halvings; /* of the rates of CPU samples and of wakes' */
	bool tasks_moved;    /* between cgroups, since user space last cleared this */
	__u32 heap_process;  /* whose allocations are counted now: a pid, HEAP_EVERY_PROCESS or 0 */
	__u64 heap_until_ns; /* when the probes' lease ends */
	__u64 slow_floor_ns; /* no faster request can be among the slowest */
	__s64 live_threads __attribute__((aligned(64))); /* those not yet reported */
	__u32 causes_taken;
	struct survey survey;
	__u64 surveyed_ns;
	struct bucket_key model_key; /* for requests on a connection that was never timed */
	__u64 next_wake_sample_ns;
	__u64 in_flight_samples, in_flight_sum, in_flight_square_sum;
	__s64 traced_threads;
	__u64 tracer_alarms; /* raised so far */
	__u32 traced_pid;    /* of the last one */
	__u64 keepers_cpu_ns;
	__u64 stackless_samples; /* the CPU timer's of the target, with samples_by_event */
};

/* How a wait relates to requests. User space turns roles into blocked and idle. */
enum wait_role {
	ROLE_FOR_WORK, /* the thread has nothing to do */
	ROLE_ASIDE,    /* it holds up the thread, but no request */
	ROLE_ON_PATH,  /* it holds up a request */
	WAIT_ROLES
};

struct thread_totals {
	__u64 process_id; /* unlike a pid, never reused */
	__u32 pid, tid;
	__u32 inner_pid; /* in its own PID namespace; 0 if that is perfbpf's */
	__u64 running_ns, runnable_ns;
	__u64 throttled_ns; /* part of runnable_ns */
	__s64 edge_ns; /* of the switches: what the kernel counts as running beyond running_ns */
	__u64 switches, cpu_samples;
	bool serves, runs_go;
	__u64 wait_ns[WAIT_ROLES][WAIT_REASONS];
};

/* What the kernel itself counts for a thread. */
struct kernel_counts {
	__u64 cpu_ns, minor_faults, major_faults, migrations;
};

/* Sent through the ring buffer when a thread exits, and by the task iterator for the living. */
struct thread_report {
	struct thread_totals totals;
	struct kernel_counts kernel; /* in the window */
	__u64 cgroups_key;
	__u64 unfinished_call_ns; /* of the wait that the window's end cut */
	__u32 unfinished_call_slot;
	bool process_exited, in_kernel;
	bool left_target; /* for another cgroup */
	char name[NAME_SIZE], process_name[NAME_SIZE];
	__u64 cpu_mask[CPU_MASK_WORDS];
};

#define STACK_PAGE_BYTES 4096
#define STACK_PAGES 32
#define STACK_REGISTERS 33
#define KERNEL_FRAMES 64
#define CHAIN_FRAMES 127 /* the kernel's default limit */

enum snapshot_kind {
	SNAPSHOT_CPU,
	SNAPSHOT_HEAP,
	SNAPSHOT_WAIT,	  /* of a thread that goes to sleep */
	SNAPSHOT_SLEEPER, /* of one that was found asleep; user space reads its pages */
	SNAPSHOT_WAKE,	  /* of whatever ends a wait */
};

/* What a thread did during a wait that it then ended. */
struct behind {
	__u64 running_ns, runnable_ns, waiting_ns;
	__u64 cause_ns; /* the part of waiting_ns in `cause` */
	__u32 cause;
};

struct snapshot_subject {
	__u64 process_id;
	__u32 tid;
	__u16 kind, cause;
	/*
	 * A CPU sample: how many it stands for. A wait: its cause's total so far, in ns. A wake:
	 * the part of that total which it stands for. An allocation: its site's count so far.
	 */
	__u64 weight;
	__u64 address; /* of a wait's lock, or to which an allocation returns */
	__u64 site;
	__u32 waiter_tid;
	bool in_target, kernel_only;
	struct behind behind;
};

/* The pages themselves follow it. */
struct stack_record {
	__u64 time_ns;
	struct snapshot_subject subject;
	char name[NAME_SIZE];
	__u64 top;			 /* of the stack, or 0 */
	__s32 kernel_bytes, chain_bytes; /* negative on failure */
	__u32 page_count;
	bool has_user_stack, compat, cut;
	__u64 base;
	__u32 pages[STACK_PAGES];	  /* counted from `base` */
	__u64 registers[STACK_REGISTERS]; /* by the DWARF numbers of the 64-bit machine */
	__u64 kernel[KERNEL_FRAMES];
	__u64 chain[CHAIN_FRAMES];
};

enum loss {
	LOSS_SAMPLES,
	LOSS_THREADS,
	LOSS_THREAD_EXITS,
	LOSS_CONNECTIONS,
	LOSS_REQUESTS,
	LOSS_WAIT_CAUSES,
	LOSS_WAIT_STACKS,
	LOSS_HEAP_SITES,
	LOSS_HEAP_STACKS,
	LOSS_LIVE_BLOCKS,
	LOSS_COUNTER_READINGS,
	LOSSES
};

#define ARRIVAL_SAMPLE_EVERY 16

enum tally {
	/* Requests in flight: +1 on one CPU may meet its -1 on another, so only sums make sense. */
	TALLY_IN_FLIGHT,
	TALLY_IN_FLIGHT_SINCE_NS,  /* the sum of their start times */
	TALLY_IN_FLIGHT_OFFSET_NS, /* see evidence.in_flight_offset_s */
	TALLY_SYSCALL_HOOKS,	   /* for any process on the machine */
	TALLY_TARGET_SYSCALL_HOOKS,
	TALLY_MISSED_SWITCHES,
	TALLY_COUNTER_READ_NS,
	TALLY_HEAP_PROBES,
	TALLY_HEAP_REQUESTS, /* read by the process whose allocations were being counted */
	TALLY_PIPELINED,
	TALLY_TLS_HANDSHAKES,
	TALLY_UNANSWERED_READS,
	TALLY_UNASKED_WRITES,
	TALLY_UPSTREAM_ROUND_TRIPS,
	TALLY_CUT_AT_START,
	TALLY_UNTIMED, /* requests that TCP counted */
	TALLY_LONG_REQUESTS,
	TALLY_ON_PATH_NS,
	TALLY_CPU_SAMPLES,
	TALLY_WAIT_SNAPSHOTS,
	/* Of one request in ARRIVAL_SAMPLE_EVERY: whether TCP's clocks could stand in for its
	 * stamp. */
	TALLY_ARRIVALS_SAMPLED,
	TALLY_ARRIVALS_COMPARED,
	TALLY_ARRIVALS_AGREED,
	TALLIES
};

struct cpu_counts {
	__s64 tallies[TALLIES];
	__u64 losses[LOSSES];
	__u64 rival_turns; /* still to be charged on this CPU */
};

struct syscall_counts {
	__u64 calls, errors, ns;
	__u64 would_block, zeroes, result_sum;
	__u64 last_errno; /* of the errors that are not in would_block */
};

enum protocol {
	PROTOCOL_OPAQUE,
	PROTOCOL_RESP,
	PROTOCOL_HTTP1,
	PROTOCOL_HTTP2,
	PROTOCOL_TLS,
	PROTOCOLS
};

/* An endpoint is a TCP port, or has this bit set for a Unix socket. Markers use 0. */
#define ENDPOINT_UNIX 0x80000000U

struct endpoint_key {
	__u64 network; /* the namespace */
	__u64 endpoint;
};

struct endpoint_path {
	char text[UNIX_PATH_SIZE];
};

/* The start of a connection's state: the part that user space reads. */
struct connection_summary {
	__u32 unanswered_reads; /* of the open request */
	bool noreply;		/* the client sends commands that get no answer */
};

enum stage {
	STAGE_QUEUED, /* before the first read */
	STAGE_SERVED,
	STAGES
};

struct bucket {
	__u64 count, max_ns;
	__u64 straight_ns[STAGES];	/* of requests whose thread ran from arrival to reply */
	__u64 stage_ns[STAGES];		/* of the others */
	__u64 phase_ns[STAGES][PHASES]; /* as far back as their threads' histories reached */
};

/*
 * A cause is one place in the code waiting for one object. The first ones, which take the waits
 * that find the table full, stand for a role and a reason.
 */
#define CAUSES 8192
#define FIRST_CAUSE (1 + WAIT_ROLES * WAIT_REASONS)
/* Four for each doubling, of units of 1,024 ns. */
#define WAIT_BUCKETS 104
#define WAIT_STEP_BITS 2
#define WAIT_UNIT_BITS 10

enum object_kind {
	OBJECT_NONE,
	OBJECT_LOCK, /* the object is its address; the others are keys of `objects` */
	OBJECT_FILE,
	OBJECT_PEER,
	OBJECT_VARIOUS, /* one place has waited for too many */
};

struct cause {
	__u64 count, total_ns, min_ns, max_ns;
	__u64 sampled_ns; /* the total when a wake was last sampled */
	bool wants_stack;
	__u8 role, reason, object_kind;
	__u8 revised_role, revised_reason; /* what the end of a wait showed it to be */
	__u16 slot;
	__u64 revised_ns;
	__u64 holds, hold_ns;
	__u64 object;
	__u32 objects; /* causes at the same place */
	__u32 buckets[WAIT_BUCKETS];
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

#define REQUEST_CAUSES 4

struct cause_share {
	__u64 ns[STAGES];
	__u16 cause, phase;
};

struct bucket_cause_key {
	__u32 bucket;
	__u16 cause, phase;
};

struct traced_path {
	__u64 phase_ns[STAGES][PHASES];
	struct cause_share causes[REQUEST_CAUSES];
};

#define SLOWEST 10

struct slow_record {
	__u64 arrived_ns, read_ns, response_ns;
	struct bucket_key key;
	__u32 tid;
	bool straight;
	struct peer peer;
	struct traced_path path;
};

struct slow_records {
	struct slow_record records[SLOWEST];
};

struct rival_counts {
	__u64 ns;
	__u32 pid;
	bool in_target;
	char name[NAME_SIZE];
};

#define SIZE_CLASSES 48 /* class N has the blocks of up to 2^N bytes */

struct site_counts {
	__u64 count, bytes;
	__u64 live_bytes, peak_bytes;
	bool is_mmap;
	__u64 by_size[SIZE_CLASSES];
};

struct live_block {
	__u64 site, bytes, born_ns;
};
