/* Steps through, and names, the frames of HotSpot's interpreter, compiled methods and stubs. */
#pragma once

#include "runtimes/vm/vm.h"

enum step_outcome hotspot_step_frame(struct vm *vm, const struct vm_stack *walked,
				     const struct frame_state *frame, struct frame_state *caller);
size_t hotspot_name_frame(struct vm *vm, const struct vm_stack *walked,
			  const struct frame_state *frame, struct vm_name *names);
