#pragma once

#include "bpf/protocol/protocol.h"

/* The preface; or on an older connection, a HEADERS frame of a client's stream, which fits. */
static inline bool http2_matches(const struct detection *detection)
{
	const __u32 header_bytes = 9, type_headers = 1, end_headers = 4, unused_flags = 0xd2;
	__u32 start = four_at(detection, 0), flags = byte_at(detection, 4);
	__u32 stream = four_at(detection, 5), length = start >> 8;

	if ((start & 0xff) != type_headers)
		return start == FOUR('P', 'R', 'I', ' ');
	return length && length + header_bytes <= detection->total && flags & end_headers &&
	       !(flags & unused_flags) && stream & 1 && !(stream >> 31);
}

static const struct protocol http2_protocol = {
	.name = "http2",
	.matches = http2_matches,
	.counts_round_trips = true,
	.multiplexed = true,
};
