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

#define HOTSPOT_STEP_WORDS 8

/*
 * No frame's size is known here. Each step takes the return addresses among a few words and, if the
 * chain of interpreted frames goes on, the position in the next of those. Compiled frames break the
 * chain, and a return into the interpreter takes it up again.
 */
static __always_inline void hotspot_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct hotspot_walk_layout *at = &vm->hotspot;
	__u64 words[HOTSPOT_STEP_WORDS] = { 0 }, fp = cursor->scratch;
	__u32 calls = 0;

	peek(cursor, cursor->next, words, sizeof(words));
	for (int i = 1; i < HOTSPOT_STEP_WORDS; i += 2) {
		if (words[i] - at->code_start < at->code_bytes)
			calls = calls * 31 + words[i];
		if (!fp && words[i] - at->interpreter_start < at->interpreter_bytes)
			fp = cursor->next + (i - 1) * sizeof(__u64);
	}
	cursor->next += sizeof(words);
	cursor->found.check = calls;
	cursor->scratch = 0;
	if (!is_near_sp(cursor, fp))
		return;
	peek(cursor, fp, words, 2 * sizeof(__u64));
	if (words[1] - at->interpreter_start >= at->interpreter_bytes)
		return;
	cursor->scratch = words[0];
	cursor->found.position = peek_word(cursor, words[0] + HOTSPOT_BCP_SLOT * sizeof(__u64));
}

/* A parked thread's blocker is known by its reference, which changes if the collector moves it. */
static __always_inline struct vm_wait hotspot_wait(const struct vm_config *vm,
						   const struct vm_cursor *cursor)
{
	const struct hotspot_walk_layout *at = &vm->hotspot;

	if (!cursor->thread)
		return (struct vm_wait){ 0 };
	/* Its barrier has the number of the safepoint, which is odd. A mutex has 2. */
	if (cursor->awaited % 2 && cursor->awaited >> 31 == 0)
		return (struct vm_wait){ .construct = CONSTRUCT_SAFEPOINT };

	__u64 monitor = peek_word(cursor, cursor->thread + at->thread_monitor);
	__u64 object = peek_word(cursor, cursor->thread + at->thread_object);

	if (monitor)
		return (struct vm_wait){ monitor, CONSTRUCT_MONITOR };
	if (at->object_is_handle)
		object = peek_word(cursor, object);
	return (struct vm_wait){ .lock = at->object_blocker
						 ? peek_int(cursor, object + at->object_blocker)
						 : 0 };
}
