/* What the walkers of language runtimes share with user space. A VM is a runtime in one process. */
#pragma once

#include "bpf/base/types.h"
#include "bpf/vm/layouts.h"
#include "user/profile/phase.h"

#define VM_FRAMES 380
#define MOST_VM_THREADS 4096 /* that are searched for one of them */

enum walker {
	WALKER_NONE,
	WALKER_PYTHON,
	WALKER_PHP,
	WALKER_RUBY,
	WALKER_V8,
	WALKER_HOTSPOT,
};

/* Forked workers share it, and an exec changes it. */
struct vm_key {
	__u64 start_stack, end_code;
};

struct vm_config {
	__u64 walker;
	/*
	 * Where the walk begins: an address, or a distance from the thread pointer. A distance is 0
	 * until user space has found it, in the first stack that it is sent.
	 */
	__u64 root;
	struct goroutine_layout goroutine;
	union {
		struct {
			struct python_layout at;
			__u64 gil; /* 0 if there is none */
		} python;
		struct php_layout php;
		struct ruby_layout ruby;
		struct v8_walk_layout v8;
		struct hotspot_walk_layout hotspot;
	};
};

/* Each walker says what its words are. User space turns them into names. */
struct vm_frame {
	__u64 words[3];
	__u32 position;
	__u32 check : 31; /* changes if the code at those addresses is replaced */
	/* It is the outermost of those that one call of the interpreter's loop runs. */
	__u32 ends_group : 1;
};

/* What the runtime's own state says about a wait. */
struct vm_wait {
	__u64 lock; /* tells one lock from another, if the wait proves to be for one; or 0 */
	__u64 construct;
};

/* A walk through one thread's frames. */
struct vm_cursor {
	__u64 thread_pointer, sp, fp;
	__u64 pinned[2]; /* the registers in which an interpreter may keep its frame and position */
	__u64 futex;	 /* that the thread waits on, or 0 */
	__u64 awaited;	 /* the value that it waits on there, in a plain FUTEX_WAIT; or 0 */
	__u64 memory;	 /* in user space, what to read through */
	__u64 thread;	 /* the runtime's record of it, or 0 */
	__u64 next;	 /* frame; 0 after the last */
	__u64 scratch;
	__u64 lock_at; /* a word that tells what it waits for from any other lock, or 0 */
	bool brief;    /* only `position` and `check` are wanted, to tell places apart */
	struct vm_frame found;
};

/* It follows the pages of a stack_record. */
struct vm_stack {
	struct vm_cursor cursor;
	__u32 count;
	bool holds_interpreter_lock;
	struct vm_frame frames[VM_FRAMES]; /* innermost first */
};

struct vm_control {
	bool any;	/* until then, no entry of `vms` has a walker */
	bool has_loops; /* Node or asyncio has been seen */
};
