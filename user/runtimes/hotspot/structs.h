/* HotSpot lists its own members and their offsets, for debuggers. */
#pragma once

#include "runtimes/vm/vm.h"

#define ABSENT UINT64_MAX

/*
 * Each is an offset, the address of a static member, or a type's size. A row has the names that it
 * has gone by, and whether frames cannot be named without it.
 */
/* clang-format off */
#define HOTSPOT_MEMBERS(ROW) \
	ROW(major, true, "Abstract_VM_Version::_vm_major_version") \
	ROW(minor, false, "Abstract_VM_Version::_vm_minor_version") \
	ROW(security, false, "Abstract_VM_Version::_vm_security_version") \
	ROW(heaps, true, "CodeCache::_heaps") \
	ROW(code_low, true, "CodeCache::_low_bound") \
	ROW(code_high, true, "CodeCache::_high_bound") \
	ROW(list_length, true, "GrowableArrayBase::_len", "GenericGrowableArray::_len") \
	ROW(list_data, true, "GrowableArray<int>::_data") \
	ROW(heap_memory, true, "CodeHeap::_memory") \
	ROW(heap_map, true, "CodeHeap::_segmap") \
	ROW(heap_segment_bits, true, "CodeHeap::_log2_segment_size") \
	ROW(space_start, true, "VirtualSpace::_low_boundary") \
	ROW(space_end, true, "VirtualSpace::_high_boundary") \
	ROW(block_bytes, true, "HeapBlock") \
	ROW(block_used, true, "HeapBlock::Header::_used") \
	ROW(interpreter, true, "AbstractInterpreter::_code") \
	ROW(queue_start, true, "StubQueue::_stub_buffer") \
	ROW(queue_bytes, true, "StubQueue::_buffer_limit") \
	ROW(call_stub_return, true, "StubRoutines::_call_stub_return_address") \
	ROW(blob_name, true, "CodeBlob::_name") \
	ROW(blob_size, true, "CodeBlob::_size") \
	ROW(blob_frame_words, true, "CodeBlob::_frame_size") \
	ROW(blob_frame_complete, true, "CodeBlob::_frame_complete_offset") \
	ROW(blob_code, false, "CodeBlob::_code_begin") \
	ROW(blob_code_offset, false, "CodeBlob::_code_offset") \
	ROW(blob_data_offset, true, "CodeBlob::_data_offset") \
	ROW(blob_mutable, false, "CodeBlob::_mutable_data") \
	ROW(blob_relocation_bytes, false, "CodeBlob::_relocation_size") \
	ROW(compiled_method, true, "CompiledMethod::_method", "nmethod::_method") \
	ROW(compiled_id, true, "nmethod::_compile_id") \
	ROW(compiled_entry, false, "nmethod::_verified_entry_point") \
	ROW(compiled_entry_offset, false, "nmethod::_verified_entry_offset") \
	ROW(compiled_immutable, false, "nmethod::_immutable_data") \
	ROW(compiled_scopes, false, "CompiledMethod::_scopes_data_begin") \
	ROW(compiled_scopes_offset, false, "nmethod::_scopes_data_offset") \
	ROW(compiled_places_offset, true, "nmethod::_scopes_pcs_offset") \
	ROW(compiled_places_end, false, "nmethod::_dependencies_offset") \
	ROW(compiled_metadata_offset, false, "nmethod::_metadata_offset") \
	ROW(place_bytes, true, "PcDesc") \
	ROW(place_pc, true, "PcDesc::_pc_offset") \
	ROW(place_scope, true, "PcDesc::_scope_decode_offset") \
	ROW(method_constant, true, "Method::_constMethod") \
	ROW(constant_bytes, true, "ConstMethod") \
	ROW(constant_words, true, "ConstMethod::_constMethod_size") \
	ROW(constant_pool, true, "ConstMethod::_constants") \
	ROW(constant_flags, true, "ConstMethod::_flags", "ConstMethod::_flags._flags") \
	ROW(constant_code_bytes, true, "ConstMethod::_code_size") \
	ROW(constant_name, true, "ConstMethod::_name_index") \
	ROW(pool_bytes, true, "ConstantPool") \
	ROW(pool_class, true, "ConstantPool::_pool_holder") \
	ROW(pool_source, false, "ConstantPool::_source_file_name_index") \
	ROW(class_source, false, "InstanceKlass::_source_file_name_index") \
	ROW(class_name, true, "Klass::_name") \
	ROW(class_pool, true, "InstanceKlass::_constants") \
	ROW(class_fields, false, "InstanceKlass::_fields") \
	ROW(class_field_count, false, "InstanceKlass::_java_fields_count") \
	ROW(class_field_stream, false, "InstanceKlass::_fieldinfo_stream") \
	ROW(array_data, true, "Array<u1>::_data") \
	ROW(symbol_length, true, "Symbol::_length") \
	ROW(symbol_text, true, "Symbol::_body") \
	ROW(thread_class, false, "vmClasses::_klasses[static_cast<int>(vmClassID::Thread_klass_knum)]", \
	    "SystemDictionary::_well_known_klasses[SystemDictionary::Thread_klass_knum]") \
	ROW(thread_anchor, true, "JavaThread::_anchor") \
	ROW(anchor_sp, true, "JavaFrameAnchor::_last_Java_sp") \
	ROW(anchor_fp, true, "JavaFrameAnchor::_last_Java_fp") \
	ROW(thread_monitor, true, "JavaThread::_current_pending_monitor", \
	    "Thread::_current_pending_monitor") \
	ROW(thread_object, true, "JavaThread::_threadObj") \
	ROW(handle_object, false, "OopHandle::_obj") \
	ROW(thread_stack_top, true, "JavaThread::_stack_base", "Thread::_stack_base") \
	ROW(thread_stack_bytes, true, "JavaThread::_stack_size", "Thread::_stack_size") \
	ROW(thread_native, true, "JavaThread::_osthread", "Thread::_osthread") \
	ROW(native_id, true, "OSThread::_thread_id") \
	ROW(thread_owner_id, false, "JavaThread::_monitor_owner_id") \
	ROW(thread_locks, false, "JavaThread::_lock_stack") \
	ROW(locks_top, false, "LockStack::_top") \
	ROW(locks_base, false, "LockStack::_base[0]") \
	ROW(thread_next, false, "JavaThread::_next") \
	ROW(first_thread, false, "Threads::_thread_list") \
	ROW(thread_list, false, "ThreadsSMRSupport::_java_thread_list") \
	ROW(thread_list_length, false, "ThreadsList::_length") \
	ROW(thread_list_data, false, "ThreadsList::_threads") \
	ROW(monitor_owner, false, "ObjectMonitor::_owner") \
	ROW(monitor_object, false, "ObjectMonitor::_object") \
	ROW(reference_base, false, "CompressedOops::_base", "CompressedOops::_narrow_oop._base", \
	    "Universe::_narrow_oop._base") \
	ROW(reference_shift, false, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", \
	    "Universe::_narrow_oop._shift") \
	ROW(counters, false, "PerfMemory::_prologue") \
	ROW(counters_first, false, "PerfDataPrologue::entry_offset") \
	ROW(counters_used, false, "PerfDataPrologue::used")
/* clang-format on */

#define AS_MEMBER(member, ...) uint64_t member;

struct hotspot_layout {
	HOTSPOT_MEMBERS(AS_MEMBER)
};

/* VM_STARTING until the library has been relocated. A member that it lacks is ABSENT. */
enum vm_status hotspot_read_layout(struct vm *vm, struct hotspot_layout *layout);
