/* Builds messages, and plays them to a decoder in every way that a socket could deliver them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/unit/protocols/listener.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define BYTES(literal)                                                                             \
	((struct piece){ .bytes = (const uint8_t *)(literal), .length = sizeof(literal) - 1 })
#define JOIN(...) join((struct piece[]){ __VA_ARGS__, { 0 } })
/* Stands for the bytes of a body, which may go uncopied. */
#define BODY_BYTE '~'
#define LISTENER(name, datagrams)                                                                  \
	__attribute__((cleanup(listener_free))) struct listener name = listener_create(datagrams)

static inline size_t roll(size_t limit)
{
	static unsigned seed = 1;

	return rand_r(&seed) % limit;
}

/* It lasts until 16 MB more have been taken. */
static inline uint8_t *scratch(size_t size)
{
	static uint8_t space[1 << 24];
	static size_t used;

	used = (used + size > sizeof(space) ? 0 : used) + size;
	return space + used - size;
}

static inline struct piece join(const struct piece *parts)
{
	size_t length = 0;

	for (const struct piece *part = parts; part->bytes; part++)
		length += part->length;

	uint8_t *bytes = scratch(length), *end = bytes;

	for (; parts->bytes; parts++)
		end = mempcpy(end, parts->bytes, parts->length);
	return (struct piece){ .bytes = bytes, .length = length };
}

static inline struct piece repeat(struct piece part, size_t count)
{
	uint8_t *bytes = scratch(part.length * count);

	for (size_t i = 0; i < count; i++)
		memcpy(bytes + i * part.length, part.bytes, part.length);
	return (struct piece){ .bytes = bytes, .length = part.length * count };
}

static inline struct piece body(size_t length)
{
	return (struct piece){ .bytes = memset(scratch(length), BODY_BYTE, length),
			       .length = length };
}

static inline struct piece big_endian(uint64_t value, size_t size)
{
	uint8_t *bytes = scratch(size);

	for (size_t i = size; i--; value >>= 8)
		bytes[i] = value;
	return (struct piece){ .bytes = bytes, .length = size };
}

static inline struct piece first_bytes(struct piece whole, size_t length)
{
	return take(&whole, length);
}

/* "GET /: ok | GET /a: open" */
static inline const char *transcript(const struct listener *listener)
{
	static char text[1 << 16];
	size_t length = 0;

	text[0] = '\0';
	vec_for_each(heard, &listener->requests)
		length += snprintf(text + length, sizeof(text) - length, "%s%s: %s",
				   length ? " | " : "", heard->name, heard->outcome);
	return text;
}

#define assert_heard(listener, expected) assert_string_equal(transcript(listener), expected)
#define client_says(listener, bytes)                                                               \
	assert_int_equal(feed(listener, FROM_CLIENT, bytes, 0), DECODER_IN_STEP)
#define server_says(listener, bytes)                                                               \
	assert_int_equal(feed(listener, FROM_SERVER, bytes, 0), DECODER_IN_STEP)

static inline bool is_body_byte(int c)
{
	return c == BODY_BYTE;
}

/* In chunks of up to `longest` bytes. Some of those that end in a body skip on through it. */
static inline void deliver(struct listener *listener, enum side side, struct piece bytes,
			   size_t longest)
{
	while (bytes.length) {
		struct piece part = take(&bytes, 1 + roll(longest));
		bool in_body = part.length > 1 && is_body_byte(part.bytes[part.length - 2]) &&
			       is_body_byte(part.bytes[part.length - 1]);
		size_t skipped = in_body && roll(2) ? take_while(&bytes, is_body_byte).length : 0;
		size_t apart = roll(2) ? skipped / 2 : 0;

		assert_int_equal(feed(listener, side, part, skipped - apart), DECODER_IN_STEP);
		assert_int_equal(feed(listener, side, BYTES(""), apart), DECODER_IN_STEP);
	}
}

struct round_trip {
	struct piece request, reply;
	const char *heard;
};

/*
 * Each alone as a connection's first, and then in random orders, pipelined and divided at random.
 */
static inline void assert_round_trips(const char *protocol, const struct round_trip *trips,
				      size_t count)
{
	static const size_t longest[] = { 1, 4, 40, 4000 };

	for (size_t run = 0; run < count + 300; run++) {
		LISTENER(listener, false);
		struct piece requests = BYTES(""), replies = requests, expected = requests;

		for (size_t left = run < count ? 1 : 1 + roll(12); left--;) {
			const struct round_trip *trip = &trips[run < count ? run : roll(count)];

			requests = JOIN(requests, trip->request);
			replies = JOIN(replies, trip->reply);
			expected = JOIN(expected, piece_of(trip->heard),
					left ? BYTES(" | ") : BYTES("\0"));
			if (left && roll(2))
				continue;
			deliver(&listener, FROM_CLIENT, requests,
				longest[roll(ARRAY_LEN(longest))]);
			assert_true(!replies.length || !decoder_is_idle(listener.decoder));
			deliver(&listener, FROM_SERVER, replies, longest[roll(ARRAY_LEN(longest))]);
			requests = replies = BYTES("");
		}
		assert_heard(&listener, (const char *)expected.bytes);
		assert_true(decoder_is_idle(listener.decoder));
		assert_string_equal(decoder_protocol(listener.decoder), protocol);
	}
}
