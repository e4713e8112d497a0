/* What a protocol gives the decoder. */
#pragma once

#include "protocols/exchange.h"

#define DETECTION_BYTES 512

struct wire_side {
	struct expectation start; /* of a message */
	/*
	 * Takes the piece that was expected at `step`. The start of a message is expected next,
	 * unless it expects something else. False if the piece breaks the protocol.
	 */
	bool (*read)(void *state, struct exchange *exchange, int step, struct piece piece);
};

struct wire_format {
	const char *name;
	size_t state_size;     /* it starts as zeroes */
	bool by_key;	       /* as in struct exchange */
	bool server_has_state; /* its messages matter even while the client is silent */
	/*
	 * Whether a client's message begins so. If `start` runs out, it is asked again with more.
	 */
	bool (*matches)(struct piece *start);
	struct wire_side client, server;

	/* The rest are optional. */

	/* What is known of the oldest request's outcome, when the server's side is outrun. */
	enum outcome (*outcome_so_far)(const void *state);
	/* Whether it is amid something that neither the streams nor the open requests show. */
	bool (*is_busy)(const void *state);
	/* The exchange is still as it was. */
	void (*resume)(void *state, const struct exchange *exchange, bool missed);
	void (*close)(void *state);
};
