/*
 * CPython. A frame's words are its code object, that object's name, and an address on the native
 * stack inside the call of the interpreter's loop that runs it. A frame without code is a shim,
 * which only ends a group.
 */
#pragma once

#include "bpf/vm/peek.h"

#define PYTHON_OWNED_BY_INTERPRETER 3 /* and above: a shim */
#define PYTHON_TAG_BITS 7
/* pthread_self() is the thread pointer on x86-64, and a little below it on arm64. */
#define PTHREAD_BYTES 4096

/* Points the cursor at the top frame of cursor->thread. False unless that is this thread's. */
static __always_inline bool python_begin(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct python_layout *at = &vm->python.at;
	__u64 thread = cursor->thread;

	cursor->next = 0;
	if (!thread ||
	    cursor->thread_pointer - peek_word(cursor, thread + at->thread_id) >= PTHREAD_BYTES)
		return false;
	cursor->scratch =
		at->thread_cframe == NO_MEMBER ? 0 : peek_word(cursor, thread + at->thread_cframe);
	cursor->next =
		peek_word(cursor, at->thread_frame == NO_MEMBER ? cursor->scratch + at->cframe_frame
								: thread + at->thread_frame);
	return cursor->next;
}

/* The search for this thread among those of all interpreters. */
struct python_search {
	__u64 interpreter; /* the next */
};

static __always_inline struct python_search python_search_begin(const struct vm_config *vm,
								struct vm_cursor *cursor)
{
	cursor->thread = cursor->next = 0;
	return (struct python_search){ peek_word(cursor,
						 vm->root + vm->python.at.runtime_interpreters) };
}

/* Returns whether to go on. */
static __always_inline bool python_search_step(const struct vm_config *vm, struct vm_cursor *cursor,
					       struct python_search *search)
{
	const struct python_layout *at = &vm->python.at;

	if (cursor->thread)
		cursor->thread = peek_word(cursor, cursor->thread + at->thread_next);
	if (!cursor->thread && !search->interpreter)
		return false;
	if (!cursor->thread) {
		cursor->thread = peek_word(cursor, search->interpreter + at->interpreter_threads);
		search->interpreter = peek_word(cursor, search->interpreter + at->interpreter_next);
	}
	return !python_begin(vm, cursor);
}

static __always_inline void python_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct python_layout *at = &vm->python.at;
	struct vm_frame *found = &cursor->found;
	__u64 frame = cursor->next;
	__u64 code = peek_word(cursor, frame + at->frame_code) & ~(__u64)PYTHON_TAG_BITS;

	cursor->next = peek_word(cursor, frame + at->frame_previous);
	found->position = at->frame_lasti == NO_MEMBER
				  ? peek_word(cursor, frame + at->frame_instruction) - code
				  : peek_int(cursor, frame + at->frame_lasti);
	if (at->frame_owner != NO_MEMBER &&
	    peek_byte(cursor, frame + at->frame_owner) >= PYTHON_OWNED_BY_INTERPRETER) {
		*found = (struct vm_frame){ .words[2] = frame, .ends_group = true };
		return;
	}
	found->words[0] = code;
	found->words[1] = peek_word(cursor, code + at->code_name);
	found->check = peek_int(cursor, code + at->code_first_line);
	found->ends_group =
		at->frame_lasti != NO_MEMBER ||
		(at->frame_is_entry != NO_MEMBER && peek_byte(cursor, frame + at->frame_is_entry));
	if (!found->ends_group || !cursor->scratch)
		return;
	found->words[2] = cursor->scratch;
	cursor->scratch = peek_word(cursor, cursor->scratch + at->cframe_previous);
}

static __always_inline bool python_holds_gil(const struct vm_config *vm,
					     const struct vm_cursor *cursor)
{
	const struct python_layout *at = &vm->python.at;
	__u64 gil = vm->python.gil;

	return gil && peek_word(cursor, gil + at->gil_holder) == cursor->thread &&
	       peek_int(cursor, gil + at->gil_locked) == 1;
}

static __always_inline bool python_awaits_gil(const struct vm_config *vm, __u64 futex)
{
	return vm->python.gil && futex - vm->python.gil < vm->python.at.gil_bytes;
}

/*
 * Up to 3.12 a lock is a semaphore. Later each waiter sleeps on its own stack, in a record that has
 * the lock's address just before. Only the frames tell a lock from a queue.
 */
static __always_inline struct vm_wait python_wait(const struct vm_config *vm,
						  struct vm_cursor *cursor)
{
	__u64 futex = cursor->futex;

	if (python_awaits_gil(vm, futex))
		return (struct vm_wait){ vm->python.gil, CONSTRUCT_GIL };
	if (!is_near_sp(cursor, futex))
		return (struct vm_wait){ .lock = cursor->lock_at = futex };
	cursor->lock_at = futex - sizeof(__u64);
	return (struct vm_wait){ .lock = peek_word(cursor, cursor->lock_at) };
}
