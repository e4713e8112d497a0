/* Whatever no other protocol matches. */
#pragma once

#include "bpf/protocol/memcached/memcached.h"

/* If it is text, one command word on two lines is a pipeline, as in inline RESP. */
static inline bool opaque_step(struct detection *detection, __u32 byte)
{
	if (byte != '\n')
		return (byte >= ' ' && byte <= '~') || byte == '\r';
	detection->noreply = memcached_says_noreply(detection);
	detection->pipelined = !detection->noreply && detection->at + 4 <= detection->length &&
			       four_at(detection, detection->at) == four_at(detection, 0);
	return false;
}

static const struct protocol opaque_protocol = {
	.name = "opaque",
	.step = opaque_step,
	.copied_bytes = 8192,
	.head_bytes = HEAD_BYTES,
	.counts_round_trips = true,
};
