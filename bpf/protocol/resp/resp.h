/* Redis. */
#pragma once

#include "bpf/protocol/protocol.h"

static inline bool resp_matches(const struct detection *detection)
{
	const __u8 *bytes = detection->bytes;

	return bytes[0] == '*' && bytes[1] >= '1' && bytes[1] <= '9';
}

/* "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n": a count, then that many strings, each after its length. */
static inline bool resp_step(struct detection *detection, __u32 byte)
{
	const __u32 largest_number = 100000000;
	__u32 *number = &detection->scratch[0];
	__u32 *strings_left = &detection->scratch[1]; /* 0 while in the array's header */

	if (byte >= '0' && byte <= '9') {
		*number = *number * 10 + (byte - '0');
		return *number < largest_number;
	}
	if (byte != '\n')
		return byte == '*' || byte == '$' || byte == '\r';
	if (!*strings_left) {
		*strings_left = *number;
	} else {
		detection->at += *number + 2;
		--*strings_left;
		detection->pipelined = !*strings_left && detection->at < detection->total;
	}
	*number = 0;
	return *strings_left;
}

static const struct protocol resp_protocol = {
	.name = "resp",
	.matches = resp_matches,
	.step = resp_step,
	.copied_bytes = 32768,
	.head_bytes = 48,
	.first_byte = '*',
	.has_blocking_commands = true,
};
