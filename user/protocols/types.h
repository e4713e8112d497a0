/* What a decoder is fed, and what it tells. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LONGEST_NAME 200 /* bytes; a longer one is cut, and ends with "..." */

enum side {
	FROM_CLIENT,
	FROM_SERVER,
};

/* One read or write, or a piece of one. For UDP, one datagram. */
struct chunk {
	enum side side;
	const uint8_t *bytes;
	size_t length;
	size_t skipped; /* bytes that followed these in the stream, and were not copied */
};

/* Why a request has no name. */
enum unnamed {
	NAMED,
	UNNAMED_OLD_CONNECTION, /* HTTP/2: its path is in a header table that was filled earlier */
	UNNAMED_OLD_STATEMENT,	/* it runs a statement that was prepared earlier */
	UNNAMED_CUT,		/* its name lay in bytes that were not copied */
};

struct decoded_request {
	uint64_t id; /* never used twice by one decoder */
	/* http, http2, grpc, fastcgi, resp, memcached, postgresql, mysql or dns */
	const char *protocol;
	/* Free of secrets, and of bytes outside printable ASCII. NULL unless `unnamed` is NAMED. */
	const char *name;
	enum unnamed unnamed;
	bool is_route; /* the name is a method, a space and a path, for routes.h to generalize */
	bool no_reply; /* none will come */
};

enum outcome {
	OUTCOME_UNKNOWN, /* the status lay in bytes that were not copied, or cannot be decoded */
	OUTCOME_OK,
	OUTCOME_ERROR,
};

/* What it is given is valid only during the call. */
struct decoder_sink {
	/* As soon as the name is known, which can be before the request's last byte. */
	void (*request)(void *context, const struct decoded_request *request);
	/*
	 * At most once for a request. A stream of HTTP/2 has it when the server ends the stream or
	 * either side resets it, and any other request as soon as its outcome is known.
	 */
	void (*reply)(void *context, uint64_t id, enum outcome outcome);
	void *context;
};

enum decoder_state {
	DECODER_IN_STEP,
	/* A message's end lay in skipped bytes, so the requests after it were not told. */
	DECODER_OUTRUN,
	/* It is no known protocol, has stopped being one, or has changed to one such as TLS. */
	DECODER_CONFUSED,
};
