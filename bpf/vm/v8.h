/*
 * V8's frames lie on the native stack, and user space unwinds them. But a new closure moves at the
 * next scavenge, so its SharedFunctionInfo is noted here. A frame's words are that, and the frame
 * pointer.
 */
#pragma once

#include "bpf/vm/peek.h"

#define V8_HEAP_TAG 1
#define V8_TAG_MASK 3

/* From a frame pointer, in words. A stub has a plain number in place of a context. */
#define V8_CONTEXT_SLOT (-1)
#define V8_FUNCTION_SLOT (-2)
#define V8_BYTECODE_SLOT (-4)
#define V8_OFFSET_SLOT (-5)

static __always_inline bool v8_is_object(__u64 word)
{
	return (word & V8_TAG_MASK) == V8_HEAP_TAG;
}

static __always_inline bool v8_begin(const struct vm_config *vm, struct vm_cursor *cursor)
{
	(void)vm;
	cursor->next = is_near_sp(cursor, cursor->fp) ? cursor->fp : 0;
	return true;
}

static __always_inline void v8_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	struct vm_frame *found = &cursor->found;
	struct {
		__u64 offset, bytecode, arguments, function, context, caller, return_address;
	} slots = { 0 };
	__u64 fp = cursor->next;

	peek(cursor, fp + V8_OFFSET_SLOT * sizeof(__u64), &slots, sizeof(slots));
	cursor->next = slots.caller > fp && slots.caller - fp < NEAR_SP_BYTES ? slots.caller : 0;
	found->check = slots.return_address;
	if (!v8_is_object(slots.context) || !v8_is_object(slots.function))
		return;
	found->words[0] = peek_word(cursor, slots.function - V8_HEAP_TAG + vm->v8.function_shared);
	found->words[1] = fp;
	found->position = found->words[0];
}
