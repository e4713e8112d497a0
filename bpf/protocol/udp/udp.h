/* Datagrams. No stream is ever taken for these, so they have no `matches`. */
#pragma once

#include "bpf/protocol/protocol.h"

#define DNS_HEADER_BYTES 12
#define DNS_QUESTION_BYTES (DNS_HEADER_BYTES + 255 + 4) /* up to its type and class */

/* A standard query with one question and no answers, or the reply to one. */
static inline bool dns_is_message(const __u8 header[DNS_HEADER_BYTES], bool is_reply)
{
	const __u8 reply_bit = 0x80, opcode_bits = 0x78;

	if ((header[2] & (reply_bit | opcode_bits)) != is_reply * reply_bit || header[4])
		return false;
	return is_reply ? header[5] <= 1
			: header[5] == 1 && !(header[6] | header[7] | header[8] | header[9]);
}

static const struct protocol dns_protocol = {
	.name = "dns",
	.copied_bytes = DNS_QUESTION_BYTES,
	.head_bytes = DNS_QUESTION_BYTES,
	.datagrams = true,
};

static const struct protocol udp_protocol = {
	.name = "udp",
	.counts_round_trips = true,
	.datagrams = true,
};
