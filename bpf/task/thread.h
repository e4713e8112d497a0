/* The state of the target's threads and processes. A task is in the target if it has an entry. */
#pragma once

#include "bpf/base/cost.h"
#include "bpf/base/table.h"
#include "bpf/task/types.h"
#include "bpf/vm/types.h"

extern const volatile struct task_settings task_settings;
extern struct task_control task_control;
extern bool saw_upstream; /* until then, `processes` is empty */

#define OFFCPU_HISTORY 32 /* intervals kept for each thread; a power of two */
#define THROTTLED_UNIT_NS 65536ULL

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_RUNNING,
	THREAD_RUNNABLE,
	THREAD_WAITING,
};

/* A place is one of these with a descriptor, or else the stack pointer. */
#define PLACE_POLL_SET (1ULL << 62)
#define PLACE_DESCRIPTOR (2ULL << 62)

struct wait {
	__u64 place;	    /* tells one poll set or waiting spot from another */
	__u64 object, file; /* `file` is the address of an OBJECT_FILE */
	__u64 ring;	    /* the address of the io_uring that it waits on, or 0 */
	__u16 slot, cause;
	__u8 reason, role, object_kind, construct;
	bool wants_stack;
	bool is_mutex;
	bool reads_disk; /* the thread has asked a disk for data since its last such wait */
	bool is_private; /* a futex that only its own process can reach */
	bool parks;	 /* requests that the thread holds wait for something else than this call */
	/* These spare a routine switch its tests. */
	bool is_routine;      /* it is for no lock of the program's */
	bool polls;	      /* in epoll */
	bool is_programs_own; /* and not its runtime's */
};

#define WAIT_BATCHES 4 /* these two are powers of two */
#define WAIT_MEMOS 4

/* See offcpu/counting.h. */
struct wait_batch {
	__u16 cause;
	__u8 role, reason;
	__u32 count, ns, max_ns, drawn_ns;
};

/* See sched/memo.h. */
struct wait_memo {
	__u64 signature;
	__u32 jiffy;
	struct wait wait;
	struct vm_wait vm_wait;
	__u64 lock_at;	 /* as in vm_cursor */
	__u32 lock_word; /* that was there */
};

/* A preemption has woken_ns == off_ns. */
struct offcpu_interval {
	__u64 off_ns, woken_ns, on_ns;
	__u64 helper; /* the thread that had the work meanwhile, and ended the wait */
	__u16 cause;
	__u16 throttled; /* from woken_ns on, in THROTTLED_UNIT_NS */
	__u8 phase;
	bool parked, upstream_open;
};

/* The thread's last call of the allocator. */
struct allocation {
	__u64 entry_sp, site, bytes;
	__u64 result_at; /* 0 if the block is the return value */
	__u32 function;
	bool awaits_result;
};

#define STAND_INS 4 /* a power of two */

/* The last request that a thread timed on some port, and those that it has only counted since. */
struct stand_in {
	struct bucket_key key;
	__u32 counted; /* so far; only its thread writes this, and so needs no atomics */
	__u32 settled; /* of those */
	__u64 untimed_bytes;
};

/* See request/sampling.h. */
struct request_sampling {
	__u32 skip;    /* requests to read before the next one is timed */
	__u32 skipped; /* as `skip` began */
	struct stand_in stand_ins[STAND_INS];
};

/* The last long time in which a thread answered nothing. See request/pauses.bpf.c. */
struct reply_gap {
	__u64 from_ns, to_ns;
	__u32 to_jiffy;
	__u32 pause; /* 1 more than the number of its record; 0 if it has none */
	/* Of the requests that arrived before its end, and have been answered since. */
	__u32 requests, quick_before;
	__u64 turn_from_ns;	       /* of an event loop; 0 once that is on record */
	__u64 youngest_ns;	       /* the shortest wait in it */
	__u64 waited_from_ns, read_ns; /* of the longest, if that makes it a pause; else 0 */
};

/* What its language runtime knows of a thread. See vm/vm.h. */
struct thread_vm {
	__u64 known_as; /* the runtime's record of it, when that was last searched for */
	__u32 missed_jiffy;
	/* Of its present wait. */
	bool holds_interpreter_lock;
	__u64 fingerprint;
	__u64 site;	       /* 0 unless user space has yet to say what kind of wait that is */
	__u64 wanted_since_ns; /* if it has woken only to look at the same monitor again; else 0 */
	struct vm_wait wait;
	struct vm_cursor cursor;
};

/* A struct iovec. */
struct user_piece {
	__u64 address, length;
};

/* See tls/plaintext.bpf.c. */
struct thread_tls {
	__u64 socket;	     /* that it has read last */
	bool has_read;	     /* since its last plaintext */
	__u64 ssl, count_at; /* of the read that it is in */
	struct user_piece read, written;
	__u32 more_written, written_jiffy;
};

/* Its times so far, when it last read a request that is timed, and held no other. */
struct times_at_read {
	__u64 read_ns;
	__u64 running_ns, runnable_ns, throttled_ns;
	__u64 wait_ns[WAIT_REASONS];
};

/* See trace/trace.h. */
struct thread_trace {
	/* What its service's gate says for this jiffy. */
	__u32 jiffy, burst;
	__u16 weight;
	bool following;
	bool after_gap;
	bool has_tasks, runs_go;
	__u32 service;
	__u16 message; /* of the present recvmmsg or sendmmsg */
	bool reads_messages;
	__u16 stands_for;     /* the reply that it is writing */
	__u8 tier;	      /* of that reply's request */
	__u32 until_draw;     /* quick requests to answer before the next is counted by name */
	__u16 intact;	      /* requests whose start was still in its buffer at the reply */
	__u16 tasks_to_check; /* replies after a mark, of which one may be the marked task's */
	bool looks_at_each;   /* request, for its draw or for its task */
	bool copies_later;    /* the start of a request, and only if it is wanted */
	__u16 plain_read;     /* the syscall that it last did so for, which took one buffer */
	bool reuses_buffers;  /* it has been seen to, before the reply */
	__u32 last_connection;
	__u64 last_buffer;     /* that it has read a request into */
	__u32 calls;	       /* to upstreams, since its last reply */
	__u64 segment_from_ns; /* by its CPU clock; 0 if unknown */
	__u64 request;	 /* the one that it has last read, if it has done nothing else since */
	__u64 billed_ns; /* of its CPU time, to the gate */
	__u64 context_at, goroutine_at;
	struct goroutine_layout goroutine;
};

/* See job/job.bpf.c. */
struct thread_job {
	__u64 pipe_peer, lead_ns;
	__u64 exit_ns;
	bool parent_busy;
};

/* What most events touch comes first, in few cache lines. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is by use */
struct thread {
	/* Whoever wakes it writes these, mostly from another CPU. */
	__u64 since_ns __own_cache_line; /* when `state` began */
	__u32 state;
	__u32 brief_ns; /* a wake before so long is booked only when the thread gets a CPU */
	struct wait wait;

	__u64 key;
	__u32 newest_interval;
	__u32 answered, ended_by_others; /* of the requests that it has read */
	__s32 upstream_open;		 /* round trips that it began */
	bool helping;			 /* works on a request that another thread read */
	bool just_woken;		 /* has read and answered nothing since its last wait */
	__u8 runs;			 /* of its hooks, since one was timed */
	__u32 reported;			 /* its totals, at the end of the window or at its exit */
	__u32 work_seq;			 /* changes whenever it turns to other work */
	__u32 read_before_window;	 /* of totals.requests_read */
	__u32 read_jiffy;		 /* of its last request */
	__u32 traced;			 /* counted in task_control.traced_threads */
	__u64 request_place;		 /* the place of the wait that brings it new requests */
	__u64 helped;			 /* the thread that it helps */
	__u64 kernel_cpu_ns;		 /* the kernel's count at the last switch */
	struct thread_trace trace;
	struct request_sampling sampling;
	struct reply_gap gap;
	struct thread_totals totals;

	struct wait_batch batches[WAIT_BATCHES];
	__u64 preempted_ns; /* since a preemptor was last charged */
	__u32 quota_jiffy;  /* when it was last found to have no quota */
	__u64 last_helper, last_helped_ns;
	__u64 polled_ns;  /* the end of its last wait in epoll */
	__u64 relayed_ns; /* its last read from an upstream */
	__u64 last_cause_key;
	__u32 last_cause;
	__u32 queue; /* its index in lock_queues while it waits for a lock, or 0 */
	struct thread_vm vm;
	/* The lock that it last got after waiting. */
	__u32 lock_work_seq;
	__u64 lock, locked_ns;
	struct times_at_read at_read;
	struct thread_tls tls;
	__u64 syscall_entered_ns;
	__u32 syscall_slot;
	__u32 submissions;		  /* to the ring of its wait, as that began */
	__u64 messages;			  /* of its recvmmsg or sendmmsg */
	struct kernel_counts kernel_base; /* at the start of the window */
	__u64 disk_read_bytes;		  /* the kernel's count, at its last uninterruptible wait */
	__u64 cgroups_key;		  /* as last reported */
	__u64 group_throttled_ns;	  /* its cgroups' total when it last waited for a CPU */
	__u32 gone;			  /* its removal is claimed */
	bool owes_stack; /* it was adopted asleep, and the iterator has not seen it yet */
	struct allocation allocation;
	__u64 last_freed;
	__u64 heap_run; /* tells one stretch of allocations without a wait from the next */
	struct wait_memo memos[WAIT_MEMOS];
	struct offcpu_interval history[OFFCPU_HISTORY];
	struct thread_job job;
};

#define TRACKED_UPSTREAMS 4

struct upstream_call {
	__u64 peer, since_ns; /* since_ns is 0 once it is answered */
};

struct process_state {
	struct upstream_call calls[TRACKED_UPSTREAMS];
	__s64 upstream_open;
	__u64 upstream_done_ns;
};

/*
 * Keyed by the task's address. Task storage would need the task itself at every access, and a
 * request's path leads through threads that are known only by what another thread noted.
 */
DECLARE_TABLE(threads, struct thread, 9, 65536);

/* Only processes that have called an upstream have an entry. */
HASH_MAP(__u64, struct process_state, 16384) processes __weak SEC(".maps");

static __always_inline struct thread *thread_at(__u64 key)
{
	return table_find(threads, key);
}

static __always_inline struct thread *thread_of(struct task_struct *task)
{
	return thread_at(address_of(task));
}

static __always_inline struct thread *current_thread(void)
{
	return thread_at(bpf_get_current_task());
}

/* Those that it has read, and that are still unanswered. */
static __always_inline __s32 requests_held(const struct thread *thread)
{
	return (__u32)thread->totals.requests_read - thread->answered - thread->ended_by_others;
}

static __always_inline struct process_state *process_of(const struct thread *thread)
{
	__u64 id = thread->totals.process_id;

	return saw_upstream ? bpf_map_lookup_elem(&processes, &id) : NULL;
}

static __always_inline bool has_request(const struct thread *thread)
{
	return requests_held(thread) > 0 || thread->helping;
}

/* It works on requests, but only on those that others have read. */
static __always_inline bool is_of_pool(const struct thread *thread)
{
	return thread->totals.serves && !thread->totals.requests_read;
}

static __always_inline void turn_from_work(struct thread *thread)
{
	thread->helping = false;
	thread->work_seq++;
}

static __always_inline bool process_awaits_upstream(const struct thread *thread)
{
	const struct process_state *process = process_of(thread);

	return process && process->upstream_open > 0;
}

static __always_inline struct offcpu_interval *interval_at(struct thread *thread, __u32 index)
{
	return &thread->history[index & (OFFCPU_HISTORY - 1)];
}

static __always_inline struct offcpu_interval *begin_interval(struct thread *thread, __u64 now_ns)
{
	struct offcpu_interval *interval = interval_at(thread, thread->newest_interval + 1);

	*interval = (struct offcpu_interval){ .off_ns = now_ns };
	thread->newest_interval++;
	return interval;
}

static __always_inline void describe_interval(struct offcpu_interval *interval,
					      const struct wait *wait)
{
	interval->cause = wait->cause;
	interval->parked = wait->parks;
	interval->phase = wait->reason + wait->parks * (PHASE_RUNTIME - wait->reason);
}

/* Of a brief wait that has ended, but is not booked yet; else 0. */
static __always_inline __u64 unbooked_ns(struct thread *thread)
{
	const struct offcpu_interval *interval = interval_at(thread, thread->newest_interval);

	return thread->state == THREAD_RUNNABLE && !interval->woken_ns
		       ? in_window_ns(interval->off_ns, thread->since_ns)
		       : 0;
}

static __always_inline void charge_wait(const struct thread *thread, struct thread_totals *totals,
					__u64 ns)
{
	__u64 role = thread->wait.role, reason = thread->wait.reason;

	/* The masks are for the verifier. */
	totals->wait_ns[role & 3][reason & (WAIT_REASONS - 1)] += ns;
}

/* Adds the time since the thread's last change of state to `totals`, as `state`. */
static __always_inline void charge_state(const struct thread *thread, __u32 state,
					 struct thread_totals *totals, __u64 now_ns)
{
	__u64 ns = in_window_ns(thread->since_ns, now_ns);

	if (state == THREAD_RUNNING)
		totals->running_ns += ns;
	else if (state != THREAD_WAITING)
		totals->runnable_ns += ns;
	else
		charge_wait(thread, totals, ns);
}

/*
 * The Go runtime gives each thread a signal stack and takes SIGURG on it, to preempt goroutines.
 * Its threads wait only when they have no goroutine to run.
 */
static __always_inline bool runs_go(struct task_struct *task)
{
	return task->sas_ss_size && (task->sighand->action[SIGURG - 1].sa.sa_flags & SA_ONSTACK);
}

/* By the freezer of version 2, whose tasks sleep like any other. */
static __always_inline __u32 is_frozen(struct task_struct *task)
{
	return bpf_core_field_exists(task->frozen) ? bit_of(task, frozen) : 0;
}

/*
 * By a signal, a debugger, or the freezer of either version of cgroups. A parent in vfork also
 * counts as frozen, but its sleep is uninterruptible.
 */
static __always_inline bool is_stopped(struct task_struct *task, __u32 state)
{
	return state & (TASK_STOPPED_OR_TRACED | TASK_FROZEN) ||
	       (is_frozen(task) && !(state & TASK_UNINTERRUPTIBLE));
}
