/*
 * Recognizes a protocol from the start of one read, and whether the read holds more than one
 * request. It uses nothing of the kernel, so that tests and the fuzzer run the same code.
 */
#pragma once

#include "bpf/protocol/types.h"

#define GLANCE_BYTES 512 /* a power of two */

#define TLS_CHANGE_CIPHER_SPEC 0x14
#define TLS_ALERT 0x15
#define TLS_HANDSHAKE_RECORD 0x16
#define TLS_APPLICATION_DATA 0x17

struct glance {
	__u8 bytes[GLANCE_BYTES];
	__u32 length; /* of `bytes`; the rest is zero */
	__u32 total;  /* of the read */
	__u32 at;
	__u32 number;	     /* RESP: the count or length being read */
	__u32 elements_left; /* RESP: 0 while in the array's header */
	__u32 last_four;     /* the bytes before `at`, latest lowest */
	__u8 protocol;
	bool pipelined, noreply;
};

#define FOUR(a, b, c, d) ((__u32)(a) << 24 | (__u32)(b) << 16 | (__u32)(c) << 8 | (__u32)(d))

static inline __u32 glance_byte(const struct glance *glance, __u32 at)
{
	return glance->bytes[at & (GLANCE_BYTES - 1)];
}

static inline __u32 glance_four(const struct glance *glance, __u32 at)
{
	return FOUR(glance_byte(glance, at), glance_byte(glance, at + 1),
		    glance_byte(glance, at + 2), glance_byte(glance, at + 3));
}

static inline bool has_no_body(__u32 method)
{
	return method == FOUR('G', 'E', 'T', ' ') || method == FOUR('H', 'E', 'A', 'D');
}

static inline bool is_http1_method(__u32 method)
{
	return has_no_body(method) || method == FOUR('P', 'O', 'S', 'T') ||
	       method == FOUR('P', 'U', 'T', ' ') || method == FOUR('P', 'A', 'T', 'C') ||
	       method == FOUR('D', 'E', 'L', 'E') || method == FOUR('O', 'P', 'T', 'I');
}

/* On a connection older than the profile: a HEADERS frame of a client's stream, which fits. */
static inline bool is_http2_headers(const struct glance *glance)
{
	const __u32 header_bytes = 9, type_headers = 1, end_headers = 4, unused_flags = 0xd2;
	__u32 start = glance_four(glance, 0), flags = glance_byte(glance, 4);
	__u32 stream = glance_four(glance, 5), length = start >> 8;

	return (start & 0xff) == type_headers && length && length + header_bytes <= glance->total &&
	       flags & end_headers && !(flags & unused_flags) && stream & 1 && !(stream >> 31);
}

/* Sets `protocol`. Returns whether glance_step has anything to look for. */
static inline bool glance_begin(struct glance *glance)
{
	__u32 start = glance_four(glance, 0), first = start >> 24, second = start >> 16 & 0xff;

	glance->at = glance->number = glance->elements_left = glance->last_four = 0;
	glance->pipelined = glance->noreply = false;
	if (first >= TLS_CHANGE_CIPHER_SPEC && first <= TLS_APPLICATION_DATA && second == 3 &&
	    (start >> 8 & 0xff) <= 4)
		glance->protocol = PROTOCOL_TLS;
	else if (start == FOUR('P', 'R', 'I', ' ') || is_http2_headers(glance))
		glance->protocol = PROTOCOL_HTTP2;
	else if (first == '*' && second >= '1' && second <= '9')
		glance->protocol = PROTOCOL_RESP;
	else if (is_http1_method(start))
		glance->protocol = PROTOCOL_HTTP1;
	else
		glance->protocol = PROTOCOL_OPAQUE;
	return glance->protocol == PROTOCOL_RESP || glance->protocol == PROTOCOL_OPAQUE ||
	       has_no_body(start);
}

/* A TLS 1.3 alert is disguised as data, but its length of 19 gives it away. */
static inline bool glance_is_tls_alert(const struct glance *glance)
{
	const __u32 alert_length = 19;

	return glance->bytes[0] == TLS_ALERT ||
	       (glance->bytes[0] == TLS_APPLICATION_DATA && !glance->bytes[3] &&
		glance->bytes[4] == alert_length);
}

/* "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n": a count, then that many strings, each after its length. */
static inline bool step_resp(struct glance *glance, __u32 byte)
{
	const __u32 largest_number = 100000000;

	if (byte >= '0' && byte <= '9') {
		glance->number = glance->number * 10 + (byte - '0');
		return glance->number < largest_number;
	}
	if (byte != '\n')
		return byte == '*' || byte == '$' || byte == '\r';
	if (!glance->elements_left) {
		glance->elements_left = glance->number;
	} else {
		glance->at += glance->number + 2;
		glance->elements_left--;
		glance->pipelined = !glance->elements_left && glance->at < glance->total;
	}
	glance->number = 0;
	return glance->elements_left;
}

static inline bool step_http1(struct glance *glance)
{
	if (glance->last_four != FOUR('\r', '\n', '\r', '\n'))
		return true;
	glance->pipelined = glance->at + 4 <= glance->length &&
			    is_http1_method(glance_four(glance, glance->at));
	return false;
}

/* Line protocols: memcached's noreply, and one command word on two lines, as in inline RESP. */
static inline bool step_lines(struct glance *glance, __u32 byte)
{
	const __u32 tail_bytes = sizeof(" noreply\r\n") - 1;
	__u32 at = glance->at;

	if (byte != '\n')
		return (byte >= ' ' && byte <= '~') || byte == '\r';
	glance->noreply = at > tail_bytes &&
			  glance_four(glance, at - tail_bytes) == FOUR(' ', 'n', 'o', 'r') &&
			  glance_four(glance, at - tail_bytes + 4) == FOUR('e', 'p', 'l', 'y');
	glance->pipelined = !glance->noreply && at + 4 <= glance->length &&
			    glance_four(glance, at) == glance_four(glance, 0);
	return false;
}

/* Takes one byte. Returns false when the answer is known; GLANCE_BYTES steps always suffice. */
static inline bool glance_step(struct glance *glance)
{
	if (glance->at >= glance->length)
		return false;

	__u32 byte = glance_byte(glance, glance->at++);

	glance->last_four = glance->last_four << 8 | byte;
	if (glance->protocol == PROTOCOL_RESP)
		return step_resp(glance, byte);
	return glance->protocol == PROTOCOL_HTTP1 ? step_http1(glance) : step_lines(glance, byte);
}
