/* What the parts of V8's reader share. A pointer to an object is 1 more than its address. */
#pragma once

#include "bpf/vm/v8.h"
#include "runtimes/vm/cache.h"
#include "runtimes/vm/vm.h"

/* Each is an offset, a type or a constant that V8 exports, by the patterns of its symbol. */
/* clang-format off */
#define V8_MEMBERS(ROW) \
	ROW(major, true, "_ZN2v88internal7Version6major_E") \
	ROW(minor, true, "_ZN2v88internal7Version6minor_E") \
	ROW(number_shift, true, "v8dbg_SmiShiftSize") \
	ROW(map_type, true, "v8dbg_class_Map__instance_type__*") \
	ROW(function_shared, true, "v8dbg_class_JSFunction__shared__*") \
	ROW(shared_name, true, "v8dbg_class_SharedFunctionInfo__name_or_scope_info__*") \
	ROW(shared_script, true, "v8dbg_class_SharedFunctionInfo__script_*") \
	ROW(script_name, true, "v8dbg_class_Script__name__*") \
	ROW(script_source, true, "v8dbg_class_Script__source__*") \
	ROW(scope_local_count, true, "v8dbg_scopeinfo_idx_ncontextlocals") \
	ROW(scope_first_local, true, "v8dbg_scopeinfo_idx_first_vars") \
	ROW(array_length, true, "v8dbg_class_FixedArrayBase__length__*") \
	ROW(array_data, true, "v8dbg_class_FixedArray__data__*") \
	ROW(bytecode_data, true, "v8dbg_class_BytecodeArray__data__*") \
	ROW(bytecode_wrapper, false, "v8dbg_class_BytecodeArray__wrapper__*") \
	ROW(code_wrapper, false, "v8dbg_class_Code__wrapper__*") \
	ROW(code_start, false, "v8dbg_class_Code__instruction_start__*") \
	ROW(inlinings_index, false, "v8dbg_DeoptimizationDataInliningPositionsIndex") \
	ROW(literals_index, false, "v8dbg_DeoptimizationDataLiteralArrayIndex") \
	ROW(text_length, true, "v8dbg_class_String__length__*") \
	ROW(text_chars, true, "v8dbg_class_SeqOneByteString__chars__*") \
	ROW(text_first, true, "v8dbg_class_ConsString__first__*") \
	ROW(text_second, true, "v8dbg_class_ConsString__second__*") \
	ROW(text_parent, true, "v8dbg_class_SlicedString__parent__*") \
	ROW(text_offset, true, "v8dbg_class_SlicedString__offset__*") \
	ROW(text_actual, true, "v8dbg_class_ThinString__actual__*") \
	ROW(text_resource, true, "v8dbg_class_ExternalString__resource__*") \
	ROW(first_other_type, true, "v8dbg_FirstNonstringType") \
	ROW(shared_type, true, "v8dbg_type_*__SHARED_FUNCTION_INFO_TYPE") \
	ROW(scope_type, true, "v8dbg_type_*__SCOPE_INFO_TYPE") \
	ROW(script_type, true, "v8dbg_type_*__SCRIPT_TYPE") \
	ROW(bytecode_type, true, "v8dbg_type_*__BYTECODE_ARRAY_TYPE") \
	ROW(code_type, true, "v8dbg_type_*__CODE_TYPE") \
	ROW(stream_type, false, "v8dbg_type_*__INSTRUCTION_STREAM_TYPE") \
	ROW(bytes_type, true, "v8dbg_type_*__BYTE_ARRAY_TYPE") \
	ROW(trusted_bytes_type, false, "v8dbg_type_*__TRUSTED_BYTE_ARRAY_TYPE")
/* clang-format on */

#define AS_V8_MEMBER(member, ...) uint32_t member;

/* One that is not exported is NO_MEMBER. */
struct v8_layout {
	V8_MEMBERS(AS_V8_MEMBER)
};

/* The names under which the image has what was searched for in its file. */
#define BUILTINS_SYMBOL "builtins"
#define BYTECODE_SIZES_SYMBOL "bytecode sizes"

struct v8 {
	struct v8_layout at;
	const struct vm_symbol *builtins, *bytecode_sizes; /* the second may be NULL */
	uint64_t code_map; /* of whatever holds compiled instructions; 0 until one is found */
	struct cache functions, scripts, places;
};

static inline const struct v8_layout *v8_layout(const struct vm *vm)
{
	return &((const struct v8 *)vm->state)->at;
}
