/* The table of protocols, and their detection. */
#pragma once

#include "bpf/protocol/http1/http1.h"
#include "bpf/protocol/http2/http2.h"
#include "bpf/protocol/opaque/opaque.h"
#include "bpf/protocol/resp/resp.h"
#include "bpf/protocol/tls/tls.h"
#include "bpf/protocol/udp/udp.h"

/* The first row that matches wins. Opaque is number 0, which a new connection has. */
#define PROTOCOL_TABLE(ROW, ...)                                                                   \
	ROW(OPAQUE, opaque_protocol, __VA_ARGS__)                                                  \
	ROW(TLS, tls_protocol, __VA_ARGS__)                                                        \
	ROW(HTTP2, http2_protocol, __VA_ARGS__)                                                    \
	ROW(HTTP1, http1_protocol, __VA_ARGS__)                                                    \
	ROW(RESP, resp_protocol, __VA_ARGS__)                                                      \
	ROW(DNS, dns_protocol, __VA_ARGS__)                                                        \
	ROW(UDP, udp_protocol, __VA_ARGS__)

#define ROW_ID(ID, row, ...) PROTOCOL_##ID,
enum protocol_id {
	PROTOCOL_TABLE(ROW_ID) PROTOCOLS
};

/*
 * BPF cannot call through a pointer, so these two test `id` against each row in turn. The rows are
 * constant: the compiler inlines their functions, and drops the tests for members that are not set.
 */
#define ROW_GET(ID, row, id, member) (id) == PROTOCOL_##ID ? row.member:
#define PROTOCOL_GET(id, member) (PROTOCOL_TABLE(ROW_GET, id, member) 0)

#define ROW_CALL(ID, row, id, hook, ...) row.hook && (id) == PROTOCOL_##ID ? row.hook(__VA_ARGS__):
#define PROTOCOL_CALL(id, hook, otherwise, ...)                                                    \
	(PROTOCOL_TABLE(ROW_CALL, id, hook, __VA_ARGS__) otherwise)

#define ROW_MATCH(ID, row, detection) (row.matches && row.matches(detection)) ? PROTOCOL_##ID:

/* Sets `protocol`. Returns whether detection_step() has anything to look for. */
static inline bool detection_begin(struct detection *detection)
{
	detection->at = detection->scratch[0] = detection->scratch[1] = 0;
	detection->pipelined = detection->noreply = detection->tls_handshake = false;
	detection->protocol = PROTOCOL_TABLE(ROW_MATCH, detection) PROTOCOL_OPAQUE;
	return PROTOCOL_GET(detection->protocol, step);
}

/* Takes one byte. Returns false when the answer is known; DETECTION_BYTES steps always suffice. */
static inline bool detection_step(struct detection *detection)
{
	if (detection->at >= detection->length)
		return false;

	__u32 byte = byte_at(detection, detection->at++);

	return PROTOCOL_CALL(detection->protocol, step, false, detection, byte);
}
