#include "protocols/stream.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

static void advance(struct chunk *chunk, size_t length)
{
	chunk->bytes += length;
	chunk->length -= length;
}

static bool pass_over(struct stream *stream, struct chunk *chunk)
{
	if (stream->in_cut_line) {
		const uint8_t *end = memchr(chunk->bytes, '\n', chunk->length);

		if (!end) {
			if (chunk->skipped)
				stream->state = DECODER_OUTRUN;
			return false;
		}
		advance(chunk, end + 1 - chunk->bytes);
		stream->in_cut_line = false;
	}

	size_t copied = MIN(stream->to_pass, chunk->length);
	size_t skipped = MIN(stream->to_pass - copied, chunk->skipped);

	advance(chunk, copied);
	chunk->skipped -= skipped;
	stream->to_pass -= copied + skipped;
	return !stream->to_pass;
}

static const uint8_t *hold(struct stream *stream, const uint8_t *bytes, size_t length)
{
	if (!stream->spilled && stream->held_length + length > sizeof(stream->held)) {
		stream->spilled = must(malloc(stream->expected.keep));
		memcpy(stream->spilled, stream->held, stream->held_length);
	}

	uint8_t *held = stream->spilled ? stream->spilled : stream->held;

	memcpy(held + stream->held_length, bytes, length);
	stream->held_length += length;
	return held;
}

bool stream_next(struct stream *stream, struct chunk *chunk, struct piece *piece)
{
	if (!pass_over(stream, chunk))
		return false;

	enum unit unit = stream->expected.unit;
	size_t wanted = stream->expected.keep - stream->held_length;
	size_t length = MIN(wanted, chunk->length);
	const uint8_t *line_end = unit == UNIT_LINE ? memchr(chunk->bytes, '\n', length) : NULL;
	bool complete = line_end || length == wanted;

	if (line_end)
		length = line_end - chunk->bytes;
	*piece = (struct piece){ .bytes = chunk->bytes, .length = stream->held_length + length };
	if (stream->held_length || (!complete && !chunk->skipped))
		piece->bytes = hold(stream, chunk->bytes, length);
	advance(chunk, length + !!line_end);
	if (!complete && !chunk->skipped)
		return false;
	if (!complete && (unit == UNIT_HEADER || (unit == UNIT_LINE && !piece->length))) {
		stream->state = DECODER_OUTRUN;
		return false;
	}
	if (unit == UNIT_BODY) {
		stream->to_pass = stream->body_length - piece->length;
		piece->cut = stream->to_pass;
	} else if (unit == UNIT_LINE) {
		piece->cut = stream->in_cut_line = !line_end;
		piece->length -= piece->length && piece->bytes[piece->length - 1] == '\r';
	}
	return true;
}

void stream_release(struct stream *stream)
{
	free(stream->spilled);
	stream->spilled = NULL;
	stream->held_length = 0;
}

bool stream_is_between_messages(const struct stream *stream)
{
	return stream->step == STEP_START && !stream->held_length && !stream->to_pass &&
	       !stream->in_cut_line;
}
