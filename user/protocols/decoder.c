#include "protocols/decoder.h"

#include <stdlib.h>
#include <sys/param.h>

#include "protocols/wire_format.h"
#include "util/alloc.h"

extern const struct wire_format http1_format, resp_format, memcached_text_format,
	memcached_binary_format, fastcgi_format, postgresql_format, mysql_format, http2_format,
	dns_tcp_format, dns_udp_format;

/*
 * The first that matches wins, so "get k" is memcached's. Some packets of MySQL begin as messages
 * of PostgreSQL do, which are the easier to verify.
 */
static const struct wire_format *const stream_formats[] = {
	&http1_format,	 &memcached_text_format, &resp_format,	&memcached_binary_format,
	&fastcgi_format, &postgresql_format,	 &mysql_format, &http2_format,
	&dns_tcp_format,
};

struct decoder {
	struct exchange exchange;
	const struct wire_format *format; /* outlives a detection, which may find it again */
	void *state;
	bool datagrams, detected, client_spoke;
	uint32_t undecided_length;
	uint8_t *undecided; /* the client's first bytes, while they are too few to tell */
};

struct decoder *decoder_create(bool datagrams)
{
	struct decoder *decoder = xcalloc(1, sizeof(*decoder));

	decoder->datagrams = datagrams;
	exchange_forget_requests(&decoder->exchange);
	return decoder;
}

static void close_format(struct decoder *decoder)
{
	if (decoder->format && decoder->format->close)
		decoder->format->close(decoder->state);
	free(decoder->state);
}

static void forget_undecided(struct decoder *decoder)
{
	free(decoder->undecided);
	decoder->undecided = NULL;
	decoder->undecided_length = 0;
}

static void restart(struct decoder *decoder)
{
	struct exchange *exchange = &decoder->exchange;

	stream_release(&exchange->client);
	stream_release(&exchange->server);
	exchange->client = exchange->server = (struct stream){ 0 };
	if (decoder->format) {
		exchange->client.expected = decoder->format->client.start;
		exchange->server.expected = decoder->format->server.start;
	}
	exchange_forget_requests(exchange);
}

void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	restart(decoder);
	forget_undecided(decoder);
	close_format(decoder);
	free(decoder);
}

static void adopt(struct decoder *decoder, const struct wire_format *format)
{
	if (format != decoder->format) {
		close_format(decoder);
		decoder->format = format;
		decoder->state = format->state_size ? xcalloc(1, format->state_size) : NULL;
	}
	decoder->exchange.protocol = format->name;
	decoder->exchange.by_key = format->by_key;
	decoder->detected = true;
	restart(decoder);
}

static struct stream *stream_of(struct decoder *decoder, enum side side)
{
	return side == FROM_CLIENT ? &decoder->exchange.client : &decoder->exchange.server;
}

static void answer_outrun(struct decoder *decoder, bool reply_began)
{
	const struct wire_format *format = decoder->format;
	enum outcome outcome =
		format->outcome_so_far ? format->outcome_so_far(decoder->state) : OUTCOME_UNKNOWN;

	if (!format->by_key && (reply_began || outcome != OUTCOME_UNKNOWN))
		exchange_answer(&decoder->exchange, exchange_at(&decoder->exchange, 0), outcome);
}

static void read_chunk(struct decoder *decoder, struct chunk chunk)
{
	const struct wire_format *format = decoder->format;
	const struct wire_side *side =
		chunk.side == FROM_CLIENT ? &format->client : &format->server;
	struct stream *stream = stream_of(decoder, chunk.side);
	struct piece piece;

	while (stream->state == DECODER_IN_STEP && stream_next(stream, &chunk, &piece)) {
		int step = stream->step;

		stream->step = STEP_START;
		stream->expected = side->start;
		if (!side->read(decoder->state, &decoder->exchange, step, piece)) {
			bool too_short = stream->in_cut_line && !chunk.length && chunk.skipped;

			stream->state = too_short ? DECODER_OUTRUN : DECODER_CONFUSED;
			stream->step = step;
			stream->in_cut_line = false;
		}
		stream_release(stream);
	}
	if (stream->state == DECODER_IN_STEP)
		return;
	stream_release(stream);
	if (chunk.side == FROM_SERVER && stream->state == DECODER_OUTRUN)
		answer_outrun(decoder, stream->step == STEP_START && !stream->in_cut_line);
}

/* Without a match, `start` has run out if more bytes could have made one. */
static const struct wire_format *match(struct piece *start)
{
	for (size_t i = 0; i < ARRAY_LEN(stream_formats); i++) {
		struct piece rest = *start;

		rest.ran_out = false;
		if (stream_formats[i]->matches(&rest) && !rest.ran_out)
			return stream_formats[i];
		start->ran_out |= rest.ran_out;
		if (rest.ran_out && !start->cut)
			break;
	}
	return NULL;
}

static void detect(struct decoder *decoder, const struct chunk *chunk)
{
	size_t earlier = decoder->undecided_length;
	size_t added = MIN(chunk->length, DETECTION_BYTES - earlier);
	struct piece start = { .bytes = earlier ? decoder->undecided : chunk->bytes,
			       .length = earlier + added,
			       .cut = chunk->skipped || earlier + added == DETECTION_BYTES };

	if (earlier)
		memcpy(decoder->undecided + earlier, chunk->bytes, added);

	const struct wire_format *format = match(&start);

	if (format) {
		adopt(decoder, format);
		if (earlier)
			read_chunk(decoder, (struct chunk){ FROM_CLIENT, start.bytes, earlier, 0 });
		read_chunk(decoder, *chunk);
	} else if (start.ran_out && !start.cut) {
		if (!earlier)
			decoder->undecided =
				memcpy(must(malloc(DETECTION_BYTES)), start.bytes, added);
		decoder->undecided_length = start.length;
		return;
	} else if (start.ran_out && start.length < DETECTION_BYTES) {
		decoder->exchange.client.state = DECODER_OUTRUN;
	} else {
		exchange_abandon(&decoder->exchange);
	}
	forget_undecided(decoder);
}

static enum decoder_state read_datagram(struct decoder *decoder, const struct chunk *chunk)
{
	const struct wire_format *format = &dns_udp_format;
	const struct wire_side *side =
		chunk->side == FROM_CLIENT ? &format->client : &format->server;
	struct piece datagram = { chunk->bytes, chunk->length, .cut = chunk->skipped };
	struct piece start = datagram;

	if (!decoder->detected && chunk->side == FROM_CLIENT) {
		if (!format->matches(&start) || start.ran_out)
			return DECODER_CONFUSED;
		adopt(decoder, format);
	}
	if (!side->read(decoder->state, &decoder->exchange, STEP_START, datagram))
		return DECODER_CONFUSED;
	return DECODER_IN_STEP;
}

enum decoder_state decoder_feed(struct decoder *decoder, const struct chunk *chunk,
				const struct decoder_sink *sink)
{
	struct stream *stream = stream_of(decoder, chunk->side);
	struct chunk given = *chunk;

	if (!given.length)
		given.bytes = (const uint8_t *)"";
	decoder->exchange.sink = sink;
	if (decoder->datagrams)
		return read_datagram(decoder, &given);
	if (stream->state != DECODER_IN_STEP || (!given.length && !given.skipped))
		return stream->state;
	decoder->client_spoke |= given.side == FROM_CLIENT;
	if (decoder->detected && (decoder->client_spoke || decoder->format->server_has_state))
		read_chunk(decoder, given);
	else if (given.side == FROM_CLIENT)
		detect(decoder, &given);
	return stream->state;
}

void decoder_resume(struct decoder *decoder, bool missed)
{
	const struct exchange *exchange = &decoder->exchange;

	missed |= exchange->client.state != DECODER_IN_STEP;
	if (decoder->format && decoder->format->resume)
		decoder->format->resume(decoder->state, exchange, missed);
	if (exchange->client.state == DECODER_CONFUSED ||
	    exchange->server.state == DECODER_CONFUSED)
		decoder->detected = false;
	decoder->client_spoke = false;
	forget_undecided(decoder);
	restart(decoder);
}

static bool is_at_rest(const struct stream *stream)
{
	return stream->state == DECODER_IN_STEP && stream_is_between_messages(stream);
}

bool decoder_is_idle(const struct decoder *decoder)
{
	const struct exchange *exchange = &decoder->exchange;

	if (decoder->detected && decoder->format->is_busy &&
	    decoder->format->is_busy(decoder->state))
		return false;
	return is_at_rest(&exchange->client) && is_at_rest(&exchange->server) && !exchange->count &&
	       !decoder->undecided;
}

const char *decoder_protocol(const struct decoder *decoder)
{
	return decoder->detected ? decoder->exchange.protocol : NULL;
}
