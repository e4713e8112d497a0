/* The frames and streams of HTTP/2: RFC 9113. A request's key is its stream. */
#include <sys/param.h>

#include "protocols/http2/fields.h"
#include "protocols/http2/hpack.h"
#include "protocols/wire_format.h"

#define HEADER_BYTES 9
#define FRAGMENT_BYTES 1024
#define PRIORITY_BYTES 5
#define STREAM_ID_BYTES 4
#define PREFACE_START "PRI * HTT"
#define PREFACE_END "P/2.0\r\n\r\nSM\r\n\r\n"

enum type {
	DATA = 0,
	HEADERS = 1,
	RST_STREAM = 3,
	PUSH_PROMISE = 5,
	CONTINUATION = 9,
	LAST_TYPE = 0x20
};

enum flag {
	END_STREAM = 0x1,
	END_HEADERS = 0x4,
	PADDED = 0x8,
	PRIORITY = 0x20
};

enum error_code {
	NO_ERROR = 0,
	CANCEL = 8
};

enum step {
	STEP_PREFACE = 1,
	STEP_PREFIX,
	STEP_FRAGMENT,
	STEP_RESET,
	STEP_DATA_END
};

/* Bits of a request's kind. */
enum {
	MAY_BE_GRPC = 1,
	HAS_STATUS = 2
};

struct frame {
	uint32_t left; /* of its payload, less the padding once that is known */
	uint32_t stream;
	uint8_t type, flags, padding;
};

struct direction {
	struct hpack hpack;
	struct frame frame;
	struct frame block; /* the frame that began it */
	bool in_block;
};

struct http2 {
	struct direction client, server;
	struct request_fields request;
	struct reply_fields reply;
	uint32_t last_stream;
	bool is_grpc;
};

static bool matches(struct piece *start)
{
	if (peek(*start, 0) == 'P')
		return take_prefix(start, PREFACE_START PREFACE_END);
	if (take_byte(start) || !take_big_endian(start, 2) || take_byte(start) != HEADERS ||
	    (take_byte(start) & ~(END_STREAM | PADDED | PRIORITY)) != END_HEADERS)
		return false;

	uint64_t stream = take_big_endian(start, STREAM_ID_BYTES);

	return stream & 1 && stream <= INT32_MAX;
}

static void end_request_block(struct http2 *self, struct exchange *exchange)
{
	const struct request_fields *fields = &self->request;
	uint32_t stream = self->client.block.stream;
	struct name name;

	/* Trailers have no method, and may be of a stream that began unseen. */
	if (stream <= self->last_stream || !(stream & 1) ||
	    (!fields->has_method && !fields->has_unknown))
		return;
	self->last_stream = stream;
	self->is_grpc = request_fields_are_grpc(fields, self->is_grpc);
	exchange->protocol = self->is_grpc ? "grpc" : "http2";

	struct decoded_request request = request_fields_name(fields, self->is_grpc, &name);
	bool is_unsure = !request.name && fields->content == CONTENT_UNSEEN &&
			 (!fields->method || !strcmp(fields->method, "POST"));

	exchange_request(exchange, request, self->is_grpc || is_unsure ? MAY_BE_GRPC : 0, stream);
}

static void end_stream(struct exchange *exchange, struct open_request *request)
{
	if (request)
		exchange_finish(exchange, request,
				request->kind & HAS_STATUS ? request->outcome : OUTCOME_UNKNOWN);
}

static void end_reply_block(struct http2 *self, struct exchange *exchange)
{
	const struct reply_fields *fields = &self->reply;
	const struct frame *block = &self->server.block;
	struct open_request *request = exchange_find(exchange, block->stream);

	if (!request || block->type == PUSH_PROMISE || fields->status / 100 == 1)
		return;
	if (fields->status || !(request->kind & HAS_STATUS))
		request->outcome =
			fields->status ? error_if(fields->status >= 500) : OUTCOME_UNKNOWN;
	request->kind |= HAS_STATUS;
	if (request->outcome != OUTCOME_ERROR && fields->has_grpc_status)
		request->outcome = error_if(fields->grpc_failed);
	else if (request->outcome == OUTCOME_OK && request->kind & MAY_BE_GRPC &&
		 block->flags & END_STREAM && fields->has_unknown)
		request->outcome = OUTCOME_UNKNOWN;
	if (block->flags & END_STREAM)
		end_stream(exchange, request);
}

static void expect_fragment(struct stream *stream, const struct frame *frame)
{
	expect_header(stream, STEP_FRAGMENT, MIN(frame->left, FRAGMENT_BYTES));
}

static bool begin_block(struct direction *direction, struct stream *stream)
{
	struct frame *frame = &direction->frame;
	uint32_t prefix = !!(frame->flags & PADDED);

	if (frame->type == PUSH_PROMISE)
		prefix += STREAM_ID_BYTES;
	else if (frame->flags & PRIORITY)
		prefix += PRIORITY_BYTES;
	direction->block = *frame;
	direction->in_block = true;
	expect_header(stream, STEP_PREFIX, prefix);
	return frame->stream && prefix <= frame->left;
}

static bool read_frame_header(struct direction *direction, struct stream *stream,
			      struct piece header)
{
	struct frame *frame = &direction->frame;

	frame->left = take_big_endian(&header, 3);
	frame->type = take_byte(&header);
	frame->flags = take_byte(&header);
	frame->stream = take_big_endian(&header, STREAM_ID_BYTES) & INT32_MAX;
	frame->padding = 0;
	if (direction->in_block != (frame->type == CONTINUATION))
		return false;
	switch (frame->type) {
	case HEADERS:
	case PUSH_PROMISE:
		return begin_block(direction, stream);
	case CONTINUATION:
		expect_fragment(stream, frame);
		return frame->stream == direction->block.stream;
	case RST_STREAM:
		expect_header(stream, STEP_RESET, 4);
		return frame->left == 4;
	case DATA:
		stream->to_pass = frame->left;
		if (frame->flags & END_STREAM)
			expect_header(stream, STEP_DATA_END, 0);
		return frame->stream;
	default:
		stream->to_pass = frame->left;
		return frame->type <= LAST_TYPE;
	}
}

static void read_fragment(struct http2 *self, struct exchange *exchange, enum side side,
			  struct piece fragment)
{
	struct direction *direction = side == FROM_CLIENT ? &self->client : &self->server;
	struct stream *stream = side == FROM_CLIENT ? &exchange->client : &exchange->server;
	struct frame *frame = &direction->frame;

	frame->left -= fragment.length;
	direction->in_block = frame->left || !(frame->flags & END_HEADERS);
	if (frame->left)
		expect_fragment(stream, frame);
	else
		stream->to_pass = frame->padding;
	if (side == FROM_CLIENT)
		hpack_read(&direction->hpack, fragment, !direction->in_block, request_fields_add,
			   &self->request);
	else
		hpack_read(&direction->hpack, fragment, !direction->in_block, reply_fields_add,
			   &self->reply);
	if (direction->in_block)
		return;
	if (side == FROM_CLIENT) {
		end_request_block(self, exchange);
		self->request = (struct request_fields){ 0 };
	} else {
		end_reply_block(self, exchange);
		self->reply = (struct reply_fields){ 0 };
	}
}

static void read_reset(struct exchange *exchange, uint32_t stream, uint64_t code)
{
	struct open_request *request = exchange_find(exchange, stream);

	if (request)
		exchange_finish(exchange, request,
				code == NO_ERROR || code == CANCEL ? request->outcome
								   : OUTCOME_ERROR);
}

static bool read_side(struct http2 *self, struct exchange *exchange, enum side side, int step,
		      struct piece piece)
{
	struct direction *direction = side == FROM_CLIENT ? &self->client : &self->server;
	struct stream *stream = side == FROM_CLIENT ? &exchange->client : &exchange->server;
	struct frame *frame = &direction->frame;

	switch (step) {
	case STEP_START:
		return read_frame_header(direction, stream, piece);
	case STEP_PREFIX:
		frame->left -= piece.length;
		frame->padding = frame->flags & PADDED ? take_byte(&piece) : 0;
		if (frame->padding > frame->left)
			return false;
		frame->left -= frame->padding;
		expect_fragment(stream, frame);
		break;
	case STEP_FRAGMENT:
		read_fragment(self, exchange, side, piece);
		break;
	case STEP_RESET:
		read_reset(exchange, frame->stream, take_big_endian(&piece, 4));
		break;
	default:
		if (side == FROM_SERVER)
			end_stream(exchange, exchange_find(exchange, frame->stream));
	}
	return true;
}

static void close_state(void *state)
{
	struct http2 *self = state;

	hpack_forget(&self->client.hpack);
	hpack_forget(&self->server.hpack);
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct http2 *self = state;

	if (step == STEP_START && piece_is(piece, PREFACE_START)) {
		expect_header(&exchange->client, STEP_PREFACE, strlen(PREFACE_END));
		return true;
	}
	if (step != STEP_PREFACE)
		return read_side(self, exchange, FROM_CLIENT, step, piece);
	/*
	 * After an upgrade the server may already have replied, so only this table is surely empty.
	 */
	hpack_forget(&self->client.hpack);
	self->client.hpack.starts_empty = true;
	self->last_stream = 0;
	return piece_is(piece, PREFACE_END);
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	return read_side(state, exchange, FROM_SERVER, step, piece);
}

static bool is_busy(const void *state)
{
	const struct http2 *self = state;

	return self->client.in_block || self->server.in_block;
}

static void resume(void *state, const struct exchange *exchange, bool missed)
{
	struct http2 *self = state;

	/* A side that was not in step has ignored its header blocks. */
	missed |= exchange->server.state != DECODER_IN_STEP;
	if (missed || is_busy(self))
		close_state(self);
	self->client.in_block = self->server.in_block = false;
	self->request = (struct request_fields){ 0 };
	self->reply = (struct reply_fields){ 0 };
}

const struct wire_format http2_format = {
	.name = "http2",
	.state_size = sizeof(struct http2),
	.by_key = true,
	.server_has_state = true,
	.matches = matches,
	.client = { { UNIT_HEADER, HEADER_BYTES }, read_client },
	.server = { { UNIT_HEADER, HEADER_BYTES }, read_server },
	.is_busy = is_busy,
	.resume = resume,
	.close = close_state,
};
