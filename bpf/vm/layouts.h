/*
 * Where each runtime keeps what a walk needs. A member is an offset in bytes unless it says
 * otherwise. scripts/layouts makes the tables of those that do not describe themselves.
 */
#pragma once

#include <linux/types.h>

#define NO_MEMBER 0xffffffffU /* in this version */

struct python_layout {
	__u32 runtime_interpreters, runtime_gil;
	__u32 interpreter_next, interpreter_threads, interpreter_gil;
	__u32 gil_bytes, gil_holder, gil_locked;
	__u32 thread_next, thread_id, thread_frame, thread_cframe, thread_context;
	__u32 cframe_frame, cframe_previous;
	__u32 frame_previous, frame_code, frame_lasti, frame_instruction;
	__u32 frame_is_entry, frame_owner;
	__u32 code_file, code_name, code_lines, code_first_line, code_bytecode, code_copies;
	__u32 object_type, bytes_length, bytes_data;
	__u32 text_length, text_state, text_ascii, text_compact;
	__u32 text_kind_shift; /* in bits; the flags "compact" and "ascii" follow the kind */
};

struct php_layout {
	__u32 globals_frame;
	__u32 frame_opline, frame_function, frame_info, frame_previous;
	__u32 call_top, user_function; /* a flag of frame_info, and the least such type */
	__u32 function_name, function_class, function_file, function_first_line;
	__u32 function_oplines, function_opline_count;
	__u32 opline_bytes, opline_line;
	__u32 class_name;
	__u32 text_hash, text_length, text_data;
};

struct ruby_layout {
	__u32 context_stack, context_stack_words, context_frame, context_thread;
	__u32 thread_context, thread_native, thread_status, thread_blocking, thread_mutex;
	__u32 thread_status_shift;	/* in bits */
	__u32 thread_result, undefined; /* the second is the value of the first, while it runs */
	__u32 sleeper_bytes; /* the size of what has a thread's condition: its native part, or
				itself */
	__u32 frame_bytes, frame_pc, frame_iseq, frame_environment;
	__u32 magic_mask, magic_c_function, flag_finish; /* of an environment's flags */
	__u32 method_id;
	__u32 iseq_body;
	__u32 body_code, body_words, body_path, body_label;
	__u32 body_infos, body_info_count, body_ranks;
	__u32 info_bytes, info_line;
	__u32 text_length, text_pointer, text_embedded;
	__u32 text_length_mask; /* of the flags, where an embedded text has its length there; or 0
				 */
	__u32 array_length, array_pointer, array_embedded, array_length_mask;
	__u32 last_operator_id; /* a number */
};

/* V8 and HotSpot export their own offsets. */
struct v8_walk_layout {
	__u32 function_shared;
};

struct hotspot_walk_layout {
	__u64 code_start, code_bytes;
	__u64 interpreter_start, interpreter_bytes;
	__u32 thread_java_sp, thread_java_fp, thread_monitor, thread_object;
	__u32 object_is_handle; /* a flag */
	__u32 object_blocker;
};

/* In runtime.g and runtime.m. All are 0 unless the process runs Go; before 1.21 `parent` is. */
struct goroutine_layout {
	__u16 id, parent, machine, machine_current;
};
