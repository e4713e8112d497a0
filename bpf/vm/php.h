/*
 * PHP. A frame's words are the names of its function, class and file, or 0. Without OPcache all of
 * them are freed when the request ends, so the check is made of their hashes.
 */
#pragma once

#include "bpf/vm/peek.h"

static __always_inline __u32 php_check(__u32 function_hash, __u32 class_hash, __u32 file_hash)
{
	return (function_hash * 31 + class_hash) * 31 + file_hash;
}

static __always_inline bool php_begin(const struct vm_config *vm, struct vm_cursor *cursor)
{
	cursor->thread = vm->root;
	cursor->next = peek_word(cursor, vm->root + vm->php.globals_frame);
	return true;
}

static __always_inline __u32 php_hash(const struct vm_config *vm, const struct vm_cursor *cursor,
				      __u64 text)
{
	return text ? peek_int(cursor, text + vm->php.text_hash) : 0;
}

/* The loop keeps its position in a register, and saves it only before a call. */
static __always_inline __u32 php_line(const struct vm_config *vm, const struct vm_cursor *cursor,
				      __u64 frame, __u64 function)
{
	const struct php_layout *at = &vm->php;
	__u64 first = peek_word(cursor, function + at->function_oplines);
	__u64 bytes =
		(__u64)peek_int(cursor, function + at->function_opline_count) * at->opline_bytes;
	__u64 opline = cursor->pinned[1];

	if (cursor->pinned[0] != frame || opline - first >= bytes)
		opline = peek_word(cursor, frame + at->frame_opline);
	return peek_int(cursor, opline - first < bytes ? opline + at->opline_line
						       : function + at->function_first_line);
}

static __always_inline void php_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	const struct php_layout *at = &vm->php;
	struct vm_frame *found = &cursor->found;
	__u64 frame = cursor->next, function = peek_word(cursor, frame + at->frame_function);
	bool is_script = function && peek_byte(cursor, function) >= at->user_function;

	cursor->next = peek_word(cursor, frame + at->frame_previous);
	if (!function)
		return;
	if (is_script) {
		found->words[2] = peek_word(cursor, function + at->function_file);
		found->position = php_line(vm, cursor, frame, function);
	}
	if (!cursor->brief) {
		__u64 class = peek_word(cursor, function + at->function_class);

		found->words[0] = peek_word(cursor, function + at->function_name);
		found->words[1] = class ? peek_word(cursor, class + at->class_name) : 0;
		found->ends_group =
			is_script && peek_int(cursor, frame + at->frame_info) & at->call_top;
	}
	found->check = php_check(php_hash(vm, cursor, found->words[0]),
				 php_hash(vm, cursor, found->words[1]),
				 php_hash(vm, cursor, found->words[2]));
}
