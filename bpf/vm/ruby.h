/*
 * Ruby (CRuby). A frame's words are the body of its instruction sequence and that body's code, or
 * else, in the third, the id of a method that is written in C.
 */
#pragma once

#include "bpf/vm/peek.h"

#define RUBY_STATUS_MASK 3
#define RUBY_RUNNABLE 0
#define RUBY_METHOD_SLOT (-2) /* from an environment's flags, in words */

/* The root is the distance of the thread-local ruby_current_ec. */
static __always_inline bool ruby_begin(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct ruby_layout *at = &vm->ruby;
	__u64 context = vm->root ? peek_word(cursor, cursor->thread_pointer + vm->root) : 0;

	cursor->thread = cursor->next = 0;
	if (!context)
		return false;

	__u64 stack = peek_word(cursor, context + at->context_stack);
	__u64 bytes = peek_word(cursor, context + at->context_stack_words) * sizeof(__u64);
	__u64 frame = peek_word(cursor, context + at->context_frame);

	if (!stack || frame - stack >= bytes)
		return false;
	cursor->thread = peek_word(cursor, context + at->context_thread);
	cursor->scratch = stack + bytes;
	cursor->next = frame;
	return true;
}

static __always_inline void ruby_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct ruby_layout *at = &vm->ruby;
	struct vm_frame *found = &cursor->found;
	__u64 frame = cursor->next, pc = peek_word(cursor, frame + at->frame_pc);

	cursor->next = frame + at->frame_bytes < cursor->scratch ? frame + at->frame_bytes : 0;
	if (!cursor->next) /* the outermost is a dummy */
		return;

	__u64 environment = peek_word(cursor, frame + at->frame_environment);
	__u32 flags = peek_int(cursor, environment);

	if ((flags & at->magic_mask) == at->magic_c_function) {
		__u64 method = peek_word(cursor, environment + RUBY_METHOD_SLOT * sizeof(__u64));

		found->words[2] = peek_word(cursor, method + at->method_id);
	} else if (pc) {
		__u64 iseq = peek_word(cursor, frame + at->frame_iseq);

		found->words[0] = iseq ? peek_word(cursor, iseq + at->iseq_body) : 0;
		found->words[1] = peek_word(cursor, found->words[0] + at->body_code);
		found->position = (pc - found->words[1]) / sizeof(__u64);
		found->ends_group = (flags & at->flag_finish) != 0;
	}
}

static __always_inline bool ruby_is_runnable(const struct vm_config *vm,
					     const struct vm_cursor *cursor)
{
	const struct ruby_layout *at = &vm->ruby;
	__u32 bits = peek_byte(cursor, cursor->thread + at->thread_status);

	return (bits >> at->thread_status_shift & RUBY_STATUS_MASK) == RUBY_RUNNABLE;
}

static __always_inline bool ruby_holds_gvl(const struct vm_config *vm,
					   const struct vm_cursor *cursor)
{
	return cursor->thread && ruby_is_runnable(vm, cursor);
}

/* A thread sleeps on a condition of its own for everything, so its state has to tell. */
static __always_inline struct vm_wait ruby_wait(const struct vm_config *vm,
						const struct vm_cursor *cursor)
{
	const struct ruby_layout *at = &vm->ruby;
	__u64 thread = cursor->thread;

	if (!thread)
		return (struct vm_wait){ 0 };

	__u64 sleeper = at->thread_native == NO_MEMBER
				? thread
				: peek_word(cursor, thread + at->thread_native);

	if (cursor->futex - sleeper < at->sleeper_bytes &&
	    (ruby_is_runnable(vm, cursor) || peek_word(cursor, thread + at->thread_blocking)))
		return (struct vm_wait){ .construct = CONSTRUCT_GVL };

	__u64 mutex = peek_word(cursor, thread + at->thread_mutex);

	return (struct vm_wait){ mutex, mutex ? CONSTRUCT_RUBY_MUTEX : CONSTRUCT_NONE };
}
