/* HotSpot's frames lie on the native stack, and user space unwinds them. This is for its waits. */
#pragma once

#include "bpf/vm/peek.h"

#define HOTSPOT_BCP_SLOT (-8) /* of an interpreted frame, in words from its frame pointer */
#define HOTSPOT_STACK_ALIGNMENT 16

/*
 * The root is the distance of the thread's record among its pthread keys. Only a Java thread that
 * has left Java code has a last frame on this stack.
 */
static __always_inline bool hotspot_begin(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct hotspot_walk_layout *at = &vm->hotspot;
	__u64 thread = vm->root ? peek_word(cursor, cursor->thread_pointer + vm->root) : 0;
	__u64 java_sp = thread ? peek_word(cursor, thread + at->thread_java_sp) : 0;

	cursor->thread = cursor->next = 0;
	if (!is_near_sp(cursor, java_sp))
		return false;
	cursor->thread = thread;
	cursor->scratch = peek_word(cursor, thread + at->thread_java_fp);
	if (cursor->brief)
		cursor->next = java_sp & -(__u64)HOTSPOT_STACK_ALIGNMENT;
	return true;
}

/* A parked thread's blocker is known by its reference, which changes if the collector moves it. */
static __always_inline struct vm_wait hotspot_wait(const struct vm_config *vm,
						   struct vm_cursor *cursor)
{
	const struct hotspot_walk_layout *at = &vm->hotspot;

	if (!cursor->thread)
		return (struct vm_wait){ 0 };
	/* Its barrier has the number of the safepoint, which is odd. A mutex has 2. */
	if (cursor->awaited % 2 && cursor->awaited >> 31 == 0)
		return (struct vm_wait){ .construct = CONSTRUCT_SAFEPOINT };

	__u64 monitor = peek_word(cursor, cursor->thread + at->thread_monitor);

	if (monitor)
		return (struct vm_wait){ monitor, CONSTRUCT_MONITOR };
	if (!at->object_blocker)
		return (struct vm_wait){ 0 };

	__u64 object = peek_word(cursor, cursor->thread + at->thread_object);

	if (at->object_is_handle)
		object = peek_word(cursor, object);
	cursor->lock_at = object + at->object_blocker;
	return (struct vm_wait){ .lock = peek_int(cursor, cursor->lock_at) };
}
