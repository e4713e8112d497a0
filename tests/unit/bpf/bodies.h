/* Follows HTTP/2's frames as the kernel side does. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "bpf/protocol/http2/frames.h"

/* Says of each byte whether it need not be copied. Returns the state after the last. */
static inline struct frames find_bodies(const uint8_t *bytes, size_t size, bool *is_body)
{
	struct frames frames = { 0 };

	for (size_t i = 0; i < size; i++) {
		is_body[i] = frames_in_body(&frames);
		if (!frames_pass(&frames, 1))
			frames_take_prefix(&frames, bytes[i]);
	}
	return frames;
}
