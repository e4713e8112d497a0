/* Its text protocol has no signature, and so no row: its connections are opaque. */
#pragma once

#include "bpf/protocol/protocol.h"

/* For a line that ends just before detection->at. */
static inline bool memcached_says_noreply(const struct detection *detection)
{
	const __u32 tail_bytes = sizeof(" noreply\r\n") - 1, tail = detection->at - tail_bytes;

	return detection->at > tail_bytes && four_at(detection, tail) == FOUR(' ', 'n', 'o', 'r') &&
	       four_at(detection, tail + 4) == FOUR('e', 'p', 'l', 'y');
}
