/* Drives bpf/glance.h as the kernel side does. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/protocol/detect.h"

static inline struct glance glance_run(const uint8_t *bytes, size_t size)
{
	struct glance glance = { .length = size < GLANCE_BYTES ? size : GLANCE_BYTES,
				 .total = size };
	int steps = 0;

	memcpy(glance.bytes, bytes, glance.length);
	for (bool more = glance_begin(&glance); more; more = glance_step(&glance))
		if (steps++ > GLANCE_BYTES)
			abort();
	return glance;
}
