/* A decoder whose sink writes down what it is told, and aborts if that breaks decoder.h's rules. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "protocols/decoder.h"
#include "protocols/piece.h"
#include "util/vec.h"

struct heard {
	uint64_t id;
	const char *protocol;
	char name[LONGEST_NAME + 1];
	const char *outcome; /* "open" until there is one */
};

struct listener {
	struct decoder *decoder;
	VEC(struct heard) requests;
};

static inline void require(bool holds)
{
	if (!holds)
		abort();
}

static inline void require_fit_name(const char *name)
{
	require(*name && strlen(name) <= LONGEST_NAME && piece_all(piece_of(name), is_printable));
}

static inline void hear_request(void *context, const struct decoded_request *request)
{
	static const char *const reasons[] = { NULL, "<old connection>", "<old statement>",
					       "<cut>" };
	struct listener *listener = context;
	struct heard *heard = vec_push(&listener->requests);

	require(request->protocol && !request->name == (request->unnamed != NAMED));
	require(heard == listener->requests.items || heard[-1].id < request->id);
	require(!request->is_route || (request->name && strstr(request->name, " /")));
	*heard = (struct heard){ request->id, request->protocol, "",
				 request->no_reply ? "none" : "open" };
	require_fit_name(request->name ?: reasons[request->unnamed]);
	snprintf(heard->name, sizeof(heard->name), "%s",
		 request->name ?: reasons[request->unnamed]);
}

static inline void hear_reply(void *context, uint64_t id, enum outcome outcome)
{
	static const char *const outcomes[] = { "unknown", "ok", "error" };
	struct listener *listener = context;
	struct heard *heard = vec_find(request, &listener->requests, request->id == id);

	require(heard && !strcmp(heard->outcome, "open"));
	heard->outcome = outcomes[outcome];
}

static inline struct listener listener_create(bool datagrams)
{
	return (struct listener){ .decoder = decoder_create(datagrams) };
}

static inline void listener_free(struct listener *listener)
{
	decoder_free(listener->decoder);
	vec_free(&listener->requests);
}

/* From a copy of just that size, so that the sanitizer sees a read past it, or after the call. */
static inline enum decoder_state feed(struct listener *listener, enum side side, struct piece bytes,
				      size_t skipped)
{
	const struct decoder_sink sink = { hear_request, hear_reply, listener };
	AUTO_FREE uint8_t *copy =
		bytes.length ? memcpy(must(malloc(bytes.length)), bytes.bytes, bytes.length) : NULL;

	return decoder_feed(listener->decoder, &(struct chunk){ side, copy, bytes.length, skipped },
			    &sink);
}

/*
 * A recording is a byte that is odd for datagrams, and then chunks: a byte of these flags, a length
 * of two bytes, and the bytes. The flags' high half is the cube root of the bytes skipped.
 */
enum {
	RECORDED_SERVER = 1,
	RECORDED_RESUME = 2,
	RECORDED_MISSED = 4
};

/* Feeds at most `step` bytes at a time. */
static inline struct listener replay(struct piece recording, size_t step)
{
	bool datagrams = take_byte(&recording) & 1;
	struct listener listener = listener_create(datagrams);

	while (recording.length) {
		size_t flags = take_byte(&recording), root = flags >> 4;
		struct piece bytes = take(&recording, take_big_endian(&recording, 2));

		if (flags & RECORDED_RESUME)
			decoder_resume(listener.decoder, flags & RECORDED_MISSED);
		do {
			struct piece part = take(&bytes, datagrams ? SIZE_MAX : step);

			feed(&listener, flags & RECORDED_SERVER ? FROM_SERVER : FROM_CLIENT, part,
			     bytes.length ? 0 : root * root * root);
		} while (bytes.length);
	}
	return listener;
}
