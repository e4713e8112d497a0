/* What the programs that follow the target's threads share with user space. */
#pragma once

#include "bpf/base/types.h"
#include "user/profile/phase.h"

#define CPU_MASK_WORDS 16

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
	CALL_RECVMMSG,
	CALL_WRITE,
	CALL_WRITEV,
	CALL_SENDMSG,
	CALL_SENDMMSG,
	CALL_SEND_FILE,
	CALL_CONNECT,
	CALL_FILE_LOCK,
	CALL_FILE_SYNC,
	CALL_SPLICE,
	CALL_ACCEPT, /* these wait for what any client may bring, up to CALL_SELECT */
	CALL_EPOLL,  /* argument 0 names the set */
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

struct task_settings {
	__u32 scope;
	__u32 cgroup_hierarchy; /* 0 for version 2 */
	__u64 cgroup_id;
	__u32 own_pid;
	bool follow_children;
	__u8 call_classes[SYSCALL_SLOTS];
};

enum pass {
	PASS_FIND, /* adopts the tasks in scope, lets go of others, and reports what changed */
	PASS_OPEN,
	PASS_PEEK, /* reports every thread, and leaves the window open */
	PASS_CLOSE,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct task_control {
	__u64 peeked_ns;     /* when a PASS_PEEK began; user space clears it */
	__u64 pid_namespace; /* perfbpf's own, in which every reported id is given */
	__u64 own_program;   /* the kernel's open file, which perfbpf shares with its keepers */
	__u32 pid_level;
	__u32 pass;	  /* what the task iterator does next */
	bool tasks_moved; /* between cgroups, since user space last cleared this */
	__s64 live_threads __own_cache_line; /* those not yet reported */
	__s64 traced_threads;
	__u64 tracer_alarms; /* raised so far */
	__u32 traced_pid;    /* of the last one */
	__u64 keepers_cpu_ns;
};

/* How a wait relates to requests. User space turns roles into blocked and idle. */
enum wait_role {
	ROLE_FOR_WORK, /* the thread has nothing to do */
	ROLE_ASIDE,    /* it holds up the thread, but no request */
	ROLE_ON_PATH,  /* it holds up a request */
	WAIT_ROLES
};

#define PID_OF(process_id) ((__s32)((process_id) >> 32))

/* Of a histogram of response times. */
struct bucket_key {
	__u64 process_id;
	__u32 port;
	__u16 bucket;
	__u8 protocol;
	bool by_streams; /* user space counts the requests; these are only round trips */
};

struct thread_totals {
	__u64 process_id; /* unlike a pid, never reused */
	__u32 pid, tid;
	__u32 inner_pid; /* in its own PID namespace; 0 if that is perfbpf's */
	__u64 running_ns, runnable_ns;
	__u64 throttled_ns; /* part of runnable_ns */
	__s64 edge_ns; /* of the switches: what the kernel counts as running beyond running_ns */
	__u64 switches, cpu_samples;
	__u64 requests_read;
	__u64 replied_jiffy; /* 0 until it has answered a request */
	bool serves, runs_go;
	__u64 wait_ns[WAIT_ROLES][WAIT_REASONS];
	__u64 allocations, allocated_bytes; /* that a probe counted */
};

/* What the kernel itself counts for a thread. */
struct kernel_counts {
	__u64 cpu_ns, minor_faults, major_faults, migrations;
	__u64 reads, writes; /* calls, as in /proc/PID/io; 0 without CONFIG_TASK_XACCT */
};

/* What a thread is doing as it is reported, and what a lock would know it by. */
struct thread_moment {
	__u64 waited_ns;  /* in its present wait, also before the window; 0 if it is awake */
	__u64 held_up_ns; /* of that, in the window and since its lock was last released */
	__u64 sleeps;	  /* the kernel's count of voluntary switches */
	__u64 lock;	  /* the same for all that wait for one futex or file; else 0 */
	__u64 vm_lock;	  /* the address of that lock, if it is a language's own */
	__u64 exit_word;  /* the futex that the kernel wakes at its exit */
	__u64 pid_namespace;
	__u32 inner_tid; /* in that namespace; 0 if it is perfbpf's */
	__u16 cause, construct;
};

/* Sent through the ring buffer when a thread exits, and by the task iterator for the living. */
struct thread_report {
	struct thread_totals totals;
	struct kernel_counts kernel; /* in the window */
	struct thread_moment moment;
	__u64 cgroups_key;
	__u64 unfinished_call_ns; /* of the wait that the window's end cut */
	__u32 unfinished_call_slot;
	bool process_exited, in_kernel;
	bool left_target; /* for another cgroup */
	char name[NAME_SIZE], process_name[NAME_SIZE];
	__u64 cpu_mask[CPU_MASK_WORDS];
};
