/* DNS: RFC 1035. A query is named by its type, since its domain may be private. */
#include <stdio.h>

#include "protocols/wire_format.h"
#include "util/vec.h"

#define HEADER_BYTES 12
#define QUESTION_BYTES (HEADER_BYTES + 255 + 4)
#define LONGEST_LABEL 63

#define IS_REPLY 0x8000
#define QUERY_FLAGS 0x0130 /* RD, AD and CD */
#define OPCODE 0x7800
#define RCODE 0x000f
#define NXDOMAIN 3

enum step {
	STEP_MESSAGE = 1
};

static const struct query_type {
	uint16_t code;
	const char *name;
} types[] = {
	{ 1, "A" },	 { 28, "AAAA" },  { 2, "NS" },	  { 5, "CNAME" },   { 6, "SOA" },
	{ 12, "PTR" },	 { 15, "MX" },	  { 16, "TXT" },  { 33, "SRV" },    { 35, "NAPTR" },
	{ 43, "DS" },	 { 46, "RRSIG" }, { 47, "NSEC" }, { 48, "DNSKEY" }, { 52, "TLSA" },
	{ 251, "IXFR" }, { 252, "AXFR" }, { 255, "ANY" }, { 257, "CAA" },
};

/* After the id. One question, no answer, the SOA of an IXFR, and records for EDNS and TSIG. */
static bool take_query_header(struct piece *message)
{
	return !(take_big_endian(message, 2) & ~QUERY_FLAGS) && take_big_endian(message, 2) == 1 &&
	       !take_big_endian(message, 2) && take_big_endian(message, 2) <= 1 &&
	       take_big_endian(message, 2) <= 2;
}

static bool take_question(struct piece *message, uint16_t *type)
{
	const uint16_t internet = 1, chaos = 3, any = 255, unicast_reply = 0x8000;

	for (uint8_t length; (length = take_byte(message)); take(message, length))
		if (length > LONGEST_LABEL)
			return false;
	*type = take_big_endian(message, 2);

	uint16_t class = take_big_endian(message, 2) & ~unicast_reply;

	return !message->ran_out && (class == internet || class == chaos || class == any);
}

static bool matches_datagram(struct piece *start)
{
	uint16_t type;

	take(start, 2);
	return take_query_header(start) && take_question(start, &type);
}

static bool matches_stream(struct piece *start)
{
	return take_big_endian(start, 2) > HEADER_BYTES && matches_datagram(start);
}

static bool read_query(void *state, struct exchange *exchange, int step, struct piece message)
{
	uint16_t id = take_big_endian(&message, 2), code = 0;
	char numbered[sizeof("TYPE65535")];

	(void)state, (void)step;
	if (!take_query_header(&message) || message.ran_out)
		return false;
	if (!take_question(&message, &code)) {
		if (!message.ran_out || !message.cut)
			return false;
		exchange_request(exchange, unnamed(UNNAMED_CUT), 0, id);
		return true;
	}

	const struct query_type *known = array_find(type, types, type->code == code);

	if (!known)
		snprintf(numbered, sizeof(numbered), "TYPE%u", code);
	exchange_request(exchange, named(known ? known->name : numbered), 0, id);
	return true;
}

static bool read_reply(void *state, struct exchange *exchange, int step, struct piece message)
{
	uint16_t id = take_big_endian(&message, 2), flags = take_big_endian(&message, 2);
	uint16_t questions = take_big_endian(&message, 2), rcode = flags & RCODE;

	(void)state, (void)step;
	if (message.ran_out || (flags & (IS_REPLY | OPCODE)) != IS_REPLY || questions > 1)
		return false;
	exchange_finish(exchange, exchange_find(exchange, id),
			error_if(rcode && rcode != NXDOMAIN));
	return true;
}

static bool read_length(struct stream *stream, struct piece prefix, uint32_t keep)
{
	uint64_t length = take_big_endian(&prefix, 2);

	expect_body(stream, STEP_MESSAGE, length, keep);
	return length >= HEADER_BYTES;
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece piece)
{
	if (step == STEP_START)
		return read_length(&exchange->client, piece, QUESTION_BYTES);
	if (piece.length >= HEADER_BYTES)
		return read_query(state, exchange, step, piece);
	exchange_request(exchange, unnamed(UNNAMED_CUT), 0, take_big_endian(&piece, 2));
	return true;
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	if (step == STEP_START)
		return read_length(&exchange->server, piece, HEADER_BYTES);
	return piece.length < HEADER_BYTES || read_reply(state, exchange, step, piece);
}

const struct wire_format dns_udp_format = {
	.name = "dns",
	.by_key = true,
	.matches = matches_datagram,
	.client.read = read_query,
	.server.read = read_reply,
};

const struct wire_format dns_tcp_format = {
	.name = "dns",
	.by_key = true,
	.matches = matches_stream,
	.client = { { UNIT_HEADER, 2 }, read_client },
	.server = { { UNIT_HEADER, 2 }, read_server },
};
