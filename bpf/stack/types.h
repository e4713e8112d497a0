/* A copy of a thread's stack, as user space receives it. */
#pragma once

#include "bpf/vm/types.h"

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
	SNAPSHOT_CALL,	  /* of a thread that calls an upstream */
};

/* What a thread did during a wait that it then ended. */
struct waker_time {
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
	__u64 site;    /* of an allocation; of a wait, if the kernel side does not know its kind */
	/*
	 * A wake: the waiting that it stands for as a sample of a lock's holders, and how far back
	 * this holder can have caused any.
	 */
	__u64 blame_ns;
	union {
		__u64 hold_ns;
		__u64 bytes; /* of an allocation */
	};
	__u32 waiter_tid;
	__u32 mark; /* by which its request is found, or 0; see trace/trace.h */
	bool in_target, kernel_only, in_futex;
	bool queued; /* the blame is for all of a lock's waiters, not only the woken one */
	struct waker_time waker_time;
};

/* The pages themselves follow it, and then perhaps a vm_stack. */
struct stack_record {
	__u64 time_ns;
	struct snapshot_subject subject;
	char name[NAME_SIZE];
	__u64 top;			 /* of the stack, or 0 */
	__s32 kernel_bytes, chain_bytes; /* negative on failure */
	__u32 page_count;
	/* The last so many are the top of the thread's own stack, which it has left for another. */
	__u32 own_count;
	__u64 own_base;
	bool has_user_stack, has_vm_stack, compat, cut;
	__u64 base, thread_pointer;
	__u32 pages[STACK_PAGES];	  /* counted from `base` */
	__u64 registers[STACK_REGISTERS]; /* by the DWARF numbers of the 64-bit machine */
	__u64 kernel[KERNEL_FRAMES];
	__u64 chain[CHAIN_FRAMES];
};
