/* Drives protocol detection as the kernel side does. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/protocol/table.h"

static inline struct detection detect(const uint8_t *bytes, size_t size)
{
	struct detection detection = { .length = size < DETECTION_BYTES ? size : DETECTION_BYTES,
				       .total = size };
	int steps = 0;

	memcpy(detection.bytes, bytes, detection.length);
	for (bool more = detection_begin(&detection); more; more = detection_step(&detection))
		if (steps++ > DETECTION_BYTES)
			abort();
	return detection;
}
