/* V8's frames are linked by their frame pointers, on x86-64. */
#pragma once

#include "runtimes/vm/vm.h"

enum step_outcome v8_step_frame(struct vm *vm, const struct vm_stack *walked,
				const struct frame_state *frame, struct frame_state *caller);
size_t v8_name_frame(struct vm *vm, const struct vm_stack *walked, const struct frame_state *frame,
		     struct vm_name *names);
