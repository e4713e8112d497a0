/*
 * One side of a connection. It gives a protocol the piece that it expects next, however the chunks
 * divide that, and copies only a piece that is divided.
 */
#pragma once

#include "protocols/piece.h"
#include "protocols/types.h"

/* A protocol numbers its other steps from 1. */
#define STEP_START 0

enum unit {
	UNIT_HEADER, /* all of its bytes are needed */
	UNIT_BODY,   /* its start will do, and the rest is passed over */
	UNIT_LINE,   /* the same, and it is given without its CR and LF */
};

struct expectation {
	enum unit unit;
	uint32_t keep; /* the most bytes to give */
};

struct stream {
	enum decoder_state state;
	int step;
	struct expectation expected;
	uint64_t body_length;
	/* What comes before the expected piece: the rest of a line, and then so many bytes. */
	bool in_cut_line;
	uint64_t to_pass;
	uint32_t held_length;
	uint8_t held[28];
	uint8_t *spilled; /* in place of `held`, for a longer piece */
};

static inline void expect_header(struct stream *stream, int step, uint32_t length)
{
	stream->step = step;
	stream->expected = (struct expectation){ UNIT_HEADER, length };
}

static inline void expect_body(struct stream *stream, int step, uint64_t length, uint32_t keep)
{
	stream->step = step;
	stream->expected = (struct expectation){ UNIT_BODY, length < keep ? length : keep };
	stream->body_length = length;
}

static inline void expect_line(struct stream *stream, int step, uint32_t keep)
{
	stream->step = step;
	stream->expected = (struct expectation){ UNIT_LINE, keep };
}

/*
 * Takes the expected piece off the front of `chunk`. False when the chunk is used up, or has outrun
 * the stream. The piece is valid until stream_release().
 */
bool stream_next(struct stream *stream, struct chunk *chunk, struct piece *piece);
void stream_release(struct stream *stream);
bool stream_is_between_messages(const struct stream *stream);
