/* Only the headers of records are seen, which tell handshakes and alerts from data. */
#pragma once

#include "bpf/protocol/protocol.h"

#define TLS_CHANGE_CIPHER_SPEC 0x14
#define TLS_ALERT 0x15
#define TLS_HANDSHAKE_RECORD 0x16
#define TLS_APPLICATION_DATA 0x17

#define TLS_LAST_FLIGHT_BYTES 80 /* ChangeCipherSpec and the longest Finished record of 1.3 */
#define TLS_LONGEST_ALERT_BYTES 31

enum tls_stage {
	TLS_ESTABLISHED,
	TLS_HANDSHAKE,	 /* until the server's next write */
	TLS_NEXT_FLIGHT, /* after that write: more handshake, or data */
	TLS_FINISHING,	 /* the client's last flight, which a request may follow at once */
	TLS_CLOSING,
};

static inline bool tls_matches(const struct detection *detection)
{
	const __u8 *header = detection->bytes;

	return header[0] >= TLS_CHANGE_CIPHER_SPEC && header[0] <= TLS_APPLICATION_DATA &&
	       header[1] == 3 && header[2] <= 4;
}

/* A TLS 1.3 alert is disguised as data, but its length of 19 gives it away. */
static inline enum tls_stage tls_stage_of_record(const __u8 *header)
{
	const __u32 alert_length = 19;

	if (header[0] == TLS_HANDSHAKE_RECORD)
		return TLS_HANDSHAKE;
	if (header[0] == TLS_CHANGE_CIPHER_SPEC)
		return TLS_FINISHING;
	if (header[0] == TLS_ALERT || (!header[3] && header[4] == alert_length))
		return TLS_CLOSING;
	return TLS_ESTABLISHED;
}

/* Until the connection carries data, and then any read that could be an alert. */
static inline bool tls_wants_detection(const struct handshake *handshake, long bytes)
{
	return handshake->stage == TLS_NEXT_FLIGHT ||
	       (handshake->stage == TLS_ESTABLISHED && bytes <= TLS_LONGEST_ALERT_BYTES);
}

static inline void tls_after_detection(struct handshake *handshake, struct detection *detection)
{
	enum tls_stage stage =
		tls_matches(detection) ? tls_stage_of_record(detection->bytes) : TLS_ESTABLISHED;

	detection->tls_handshake = stage == TLS_HANDSHAKE && handshake->stage == TLS_ESTABLISHED;
	handshake->stage = stage;
}

static inline void tls_handshake_read(struct handshake *handshake, long bytes)
{
	if (handshake->stage != TLS_FINISHING)
		return;
	handshake->bytes += bytes;
	if (handshake->bytes > TLS_LAST_FLIGHT_BYTES)
		handshake->stage = TLS_ESTABLISHED;
}

static inline void tls_handshake_write(struct handshake *handshake)
{
	if (handshake->stage != TLS_CLOSING)
		handshake->stage = TLS_NEXT_FLIGHT;
}

static const struct protocol tls_protocol = {
	.name = "tls",
	.matches = tls_matches,
	.counts_round_trips = true,
	.wraps_others = true,
	.wants_detection = tls_wants_detection,
	.after_detection = tls_after_detection,
	.handshake_read = tls_handshake_read,
	.handshake_write = tls_handshake_write,
};
