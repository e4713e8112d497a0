"""How each member of bpf/vm/layouts.h is spelled in C. The first spelling that compiles holds."""

from dataclasses import dataclass, field

ABSENT = "0xffffffff"


@dataclass
class Runtime:
    includes: str
    version: list[str]  # major, minor and perhaps what marks a build without a GIL
    members: dict[str, list[str]]
    published: dict[str, list[str]] = field(default_factory=dict)  # where it gives its own offsets
    inner_folders: tuple[str, ...] = (".",)


def at(struct: str, *members: str) -> list[str]:
    return [f"AT({struct}, {member})" for member in members]


def maybe(struct: str, *members: str) -> list[str]:
    return [*at(struct, *members), ABSENT]


FRAME = "_PyInterpreterFrame"
PYTHON = Runtime(
    """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if __has_include(<internal/pycore_frame.h>)
#include <internal/pycore_frame.h>
#endif
#if __has_include(<internal/pycore_interpframe_structs.h>)
#include <internal/pycore_interpframe_structs.h>
#endif
""",
    ["PY_MAJOR_VERSION", "PY_MINOR_VERSION", "Py_GIL_DISABLED"],
    {
        "runtime_interpreters": at("_PyRuntimeState", "interpreters.head"),
        "runtime_gil": maybe("_PyRuntimeState", "ceval.gil"),
        "interpreter_next": at("PyInterpreterState", "next"),
        "interpreter_threads": at("PyInterpreterState", "threads.head", "tstate_head"),
        "interpreter_gil": maybe("PyInterpreterState", "ceval.gil"),
        "gil_bytes": ["sizeof(struct _gil_runtime_state)"],
        "gil_holder": at("struct _gil_runtime_state", "last_holder"),
        "gil_locked": at("struct _gil_runtime_state", "locked"),
        "thread_next": at("PyThreadState", "next"),
        "thread_id": at("PyThreadState", "thread_id"),
        "thread_frame": maybe("PyThreadState", "current_frame", "frame"),
        "thread_cframe": maybe("PyThreadState", "cframe"),
        "thread_context": at("PyThreadState", "context"),
        "cframe_frame": maybe("_PyCFrame", "current_frame"),
        "cframe_previous": at("_PyCFrame", "previous") + maybe("CFrame", "previous"),
        "frame_previous": at(FRAME, "previous") + at("PyFrameObject", "f_back"),
        "frame_code": at(FRAME, "f_executable", "f_code") + at("PyFrameObject", "f_code"),
        "frame_lasti": maybe("PyFrameObject", "f_lasti"),
        "frame_instruction": maybe(FRAME, "instr_ptr", "prev_instr"),
        "frame_is_entry": maybe(FRAME, "is_entry"),
        "frame_owner": maybe(FRAME, "owner"),
        "code_file": at("PyCodeObject", "co_filename"),
        "code_name": at("PyCodeObject", "co_qualname", "co_name"),
        "code_lines": at("PyCodeObject", "co_linetable", "co_lnotab"),
        "code_first_line": at("PyCodeObject", "co_firstlineno"),
        "code_bytecode": maybe("PyCodeObject", "co_code_adaptive"),
        "code_copies": maybe("PyCodeObject", "co_tlbc"),
        "object_type": at("PyObject", "ob_type"),
        "bytes_length": at("PyVarObject", "ob_size"),
        "bytes_data": at("PyBytesObject", "ob_sval"),
        "text_length": at("PyASCIIObject", "length"),
        "text_state": at("PyASCIIObject", "state"),
        "text_ascii": ["sizeof(PyASCIIObject)"],
        "text_compact": ["sizeof(PyCompactUnicodeObject)"],
        "text_kind_shift": ["BIT(PyASCIIObject, state.kind) - 8 * AT(PyASCIIObject, state)"],
    },
    {
        "runtime_interpreters": at("_Py_DebugOffsets", "runtime_state.interpreters_head"),
        "interpreter_next": at("_Py_DebugOffsets", "interpreter_state.next"),
        "interpreter_threads": at("_Py_DebugOffsets", "interpreter_state.threads_head"),
        "interpreter_gil": at("_Py_DebugOffsets", "interpreter_state.ceval_gil"),
        "thread_next": at("_Py_DebugOffsets", "thread_state.next"),
        "thread_id": at("_Py_DebugOffsets", "thread_state.thread_id"),
        "thread_frame": at("_Py_DebugOffsets", "thread_state.current_frame"),
        "frame_previous": at("_Py_DebugOffsets", "interpreter_frame.previous"),
        "frame_code": at("_Py_DebugOffsets", "interpreter_frame.executable"),
        "frame_instruction": at("_Py_DebugOffsets", "interpreter_frame.instr_ptr"),
        "frame_owner": at("_Py_DebugOffsets", "interpreter_frame.owner"),
        "code_bytecode": at("_Py_DebugOffsets", "code_object.co_code_adaptive"),
    },
)

PHP = Runtime(
    "#define _GNU_SOURCE\n#include <main/php.h>\n",
    ["PHP_MAJOR_VERSION", "PHP_MINOR_VERSION"],
    {
        "globals_frame": at("zend_executor_globals", "current_execute_data"),
        "frame_opline": at("zend_execute_data", "opline"),
        "frame_function": at("zend_execute_data", "func"),
        "frame_info": at("zend_execute_data", "This.u1.type_info"),
        "frame_previous": at("zend_execute_data", "prev_execute_data"),
        "call_top": ["ZEND_CALL_TOP"],
        "user_function": ["ZEND_USER_FUNCTION"],
        "function_name": at("zend_function", "common.function_name"),
        "function_class": at("zend_function", "common.scope"),
        "function_file": at("zend_op_array", "filename"),
        "function_first_line": at("zend_op_array", "line_start"),
        "function_oplines": at("zend_op_array", "opcodes"),
        "function_opline_count": at("zend_op_array", "last"),
        "opline_bytes": ["sizeof(zend_op)"],
        "opline_line": at("zend_op", "lineno"),
        "class_name": at("zend_class_entry", "name"),
        "text_hash": at("zend_string", "h"),
        "text_length": at("zend_string", "len"),
        "text_data": at("zend_string", "val"),
    },
    inner_folders=(".", "main", "Zend", "TSRM"),
)

BODY = "struct rb_iseq_constant_body"
RUBY = Runtime(
    """
#include <ruby.h>
#include <ruby/version.h>
#include "vm_core.h"
#include "iseq.h"
""",
    ["RUBY_API_VERSION_MAJOR", "RUBY_API_VERSION_MINOR"],
    {
        "context_stack": at("rb_execution_context_t", "vm_stack"),
        "context_stack_words": at("rb_execution_context_t", "vm_stack_size"),
        "context_frame": at("rb_execution_context_t", "cfp"),
        "context_thread": at("rb_execution_context_t", "thread_ptr"),
        "thread_context": at("rb_thread_t", "ec"),
        "thread_native": maybe("rb_thread_t", "nt"),
        "thread_status": ["BIT(rb_thread_t, status) / 8"],
        "thread_blocking": at("rb_thread_t", "blocking_region_buffer"),
        "thread_mutex": at("rb_thread_t", "locking_mutex"),
        "thread_result": at("rb_thread_t", "value"),
        "undefined": ["Qundef"],
        "thread_status_shift": ["BIT(rb_thread_t, status) % 8"],
        "sleeper_bytes": ["sizeof(*((rb_thread_t *)0)->nt)", "sizeof(rb_thread_t)"],
        "frame_bytes": ["sizeof(rb_control_frame_t)"],
        "frame_pc": at("rb_control_frame_t", "pc"),
        "frame_iseq": at("rb_control_frame_t", "iseq"),
        "frame_environment": at("rb_control_frame_t", "ep"),
        "magic_mask": ["VM_FRAME_MAGIC_MASK"],
        "magic_c_function": ["VM_FRAME_MAGIC_CFUNC"],
        "flag_finish": ["VM_FRAME_FLAG_FINISH"],
        "method_id": at("rb_callable_method_entry_t", "called_id"),
        "iseq_body": at("rb_iseq_t", "body"),
        "body_code": at(BODY, "iseq_encoded"),
        "body_words": at(BODY, "iseq_size"),
        "body_path": at(BODY, "location.pathobj"),
        "body_label": at(BODY, "location.label"),
        "body_infos": at(BODY, "insns_info.body"),
        "body_info_count": at(BODY, "insns_info.size"),
        "body_ranks": at(BODY, "insns_info.succ_index_table"),
        "info_bytes": ["sizeof(struct iseq_insn_info_entry)"],
        "info_line": at("struct iseq_insn_info_entry", "line_no"),
        "text_pointer": at("struct RString", "as.heap.ptr"),
        "text_embedded": at("struct RString", "as.embed.ary"),
        "array_length": at("struct RArray", "as.heap.len"),
        "array_pointer": at("struct RArray", "as.heap.ptr"),
        "array_embedded": at("struct RArray", "as.ary"),
        "array_length_mask": ["RARRAY_EMBED_LEN_MASK"],
        "text_length": at("struct RString", "len", "as.heap.len"),
        "text_length_mask": ["RSTRING_EMBED_LEN_MASK", "0"],
        "last_operator_id": ["tLAST_OP_ID"],
    },
)

RUNTIMES = {"python": PYTHON, "php": PHP, "ruby": RUBY}
