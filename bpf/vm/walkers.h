/* The questions that are put to whichever walker a VM has. */
#pragma once

#include "bpf/vm/hotspot.h"
#include "bpf/vm/php.h"
#include "bpf/vm/python.h"
#include "bpf/vm/ruby.h"
#include "bpf/vm/v8.h"

/* False if the runtime does not know the thread. Python's may then be searched for. */
static __always_inline bool walker_begin(const struct vm_config *vm, struct vm_cursor *cursor)
{
	switch (vm->walker) {
	case WALKER_PYTHON:
		return python_begin(vm, cursor);
	case WALKER_PHP:
		return php_begin(vm, cursor);
	case WALKER_RUBY:
		return ruby_begin(vm, cursor);
	case WALKER_V8:
		return v8_begin(vm, cursor);
	case WALKER_HOTSPOT:
		return hotspot_begin(vm, cursor);
	default:
		return false;
	}
}

static __always_inline bool walker_takes_steps(const struct vm_config *vm)
{
	return vm->walker != WALKER_HOTSPOT;
}

/* Fills cursor->found from cursor->next, and moves that outwards. */
static __always_inline void walker_step(const struct vm_config *vm, struct vm_cursor *cursor)
{
	cursor->found = (struct vm_frame){ 0 };
	switch (vm->walker) {
	case WALKER_PYTHON:
		return python_step(vm, cursor);
	case WALKER_PHP:
		return php_step(vm, cursor);
	case WALKER_RUBY:
		return ruby_step(vm, cursor);
	default:
		return v8_step(vm, cursor);
	}
}

static __always_inline bool walker_holds_interpreter_lock(const struct vm_config *vm,
							  const struct vm_cursor *cursor)
{
	if (vm->walker == WALKER_PYTHON)
		return cursor->thread && python_holds_gil(vm, cursor);
	return vm->walker == WALKER_RUBY && ruby_holds_gvl(vm, cursor);
}

static __always_inline struct vm_wait walker_wait(const struct vm_config *vm,
						  struct vm_cursor *cursor)
{
	if (vm->walker == WALKER_RUBY)
		return ruby_wait(vm, cursor);
	if (vm->walker == WALKER_PYTHON && cursor->futex)
		return python_wait(vm, cursor);
	if (vm->walker == WALKER_HOTSPOT && cursor->futex)
		return hotspot_wait(vm, cursor);
	return (struct vm_wait){ 0 };
}

/* Python makes a lock for each wait on a condition, at the address of the last. */
static __always_inline bool walker_reuses_locks(const struct vm_config *vm)
{
	return vm->walker == WALKER_PYTHON;
}

/* Whether it lacks what user space can learn from a stack. */
static __always_inline bool walker_is_learning(const struct vm_config *vm)
{
	return !vm->root && vm->walker != WALKER_V8;
}
