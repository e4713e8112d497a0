#pragma once

#include "bpf/protocol/protocol.h"

static inline bool http1_has_no_body(__u32 method)
{
	return method == FOUR('G', 'E', 'T', ' ') || method == FOUR('H', 'E', 'A', 'D');
}

static inline bool http1_is_method(__u32 method)
{
	return http1_has_no_body(method) || method == FOUR('P', 'O', 'S', 'T') ||
	       method == FOUR('P', 'U', 'T', ' ') || method == FOUR('P', 'A', 'T', 'C') ||
	       method == FOUR('D', 'E', 'L', 'E') || method == FOUR('O', 'P', 'T', 'I');
}

static inline bool http1_matches(const struct detection *detection)
{
	return http1_is_method(four_at(detection, 0));
}

/* Looks for a second request after the headers of one that has no body. */
static inline bool http1_step(struct detection *detection, __u32 byte)
{
	__u32 *last_four = &detection->scratch[0], at = detection->at;

	*last_four = *last_four << 8 | byte;
	if (*last_four != FOUR('\r', '\n', '\r', '\n'))
		return at != 4 || http1_has_no_body(*last_four);
	detection->pipelined =
		at + 4 <= detection->length && http1_is_method(four_at(detection, at));
	return false;
}

/* No final reply is as short. */
static inline bool http1_is_continue(long bytes)
{
	return bytes == sizeof("HTTP/1.1 100 Continue\r\n\r\n") - 1;
}

static const struct protocol http1_protocol = {
	.name = "http1",
	.matches = http1_matches,
	.step = http1_step,
	.is_interim_reply = http1_is_continue,
	.copied_bytes = 8192,
	.head_bytes = 256,
	.answers_all = true,
	.writes_only_replies = true,
	.go_reads_ahead = true,
};
