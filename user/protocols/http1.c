/* HTTP/1.0 and 1.1: RFC 9112. */
#include "protocols/names/path.h"
#include "protocols/wire_format.h"

#define REQUEST_LINE_BYTES 4096
#define LINE_BYTES 128
#define UNTIL_CLOSED (UINT64_MAX / 2)

enum step {
	STEP_HEADER = 1,
	STEP_CHUNK_SIZE,
	STEP_TRAILER
};

enum kind {
	KIND_PLAIN,
	KIND_HEAD,
	KIND_CONNECT
};

struct body {
	uint64_t length;
	bool chunked;
	bool absent; /* whatever the headers say */
};

struct http1 {
	struct body request, reply;
};

static bool matches(struct piece *start)
{
	while (peek(*start, 0) == '\r' || peek(*start, 0) == '\n')
		take(start, 1);

	struct piece method = take_while(start, is_upper);

	if (!take_prefix(start, " ") || !http_method(method))
		return false;
	return piece_is(method, "CONNECT") || take_prefix(start, "/") || take_prefix(start, "* ") ||
	       take_prefix(start, "http://") || take_prefix(start, "https://");
}

static struct piece trim(struct piece value)
{
	take_while(&value, is_space);
	while (value.length && is_space(value.bytes[value.length - 1]))
		value.length--;
	return value;
}

static bool read_header(struct body *body, struct piece line)
{
	int initial = to_upper(peek(line, 0));

	if (initial != 'C' && initial != 'T')
		return true;

	struct piece field = take_until(&line, ':');

	if (piece_among(field, "CONTENT-LENGTH"))
		return piece_number(trim(take_until(&line, ',')), 10, &body->length);
	if (piece_among(field, "TRANSFER-ENCODING"))
		while (line.length)
			body->chunked = piece_among(trim(take_until(&line, ',')), "CHUNKED");
	return true;
}

/* What follows the first line is the same in both directions. */
static bool read_rest(struct body *body, struct stream *stream, int step, struct piece line)
{
	uint64_t size;

	switch (step) {
	case STEP_HEADER:
		if (line.length || line.cut) {
			expect_line(stream, STEP_HEADER, LINE_BYTES);
			return read_header(body, line);
		}
		if (!body->absent && body->chunked)
			expect_line(stream, STEP_CHUNK_SIZE, LINE_BYTES);
		else if (!body->absent)
			stream->to_pass = body->length;
		return true;
	case STEP_CHUNK_SIZE:
		if (!piece_number(trim(take_until(&line, ';')), 16, &size))
			return false;
		/* The CRLF after the data is often skipped with it. */
		stream->to_pass = size ? size + 2 : 0;
		expect_line(stream, size ? STEP_CHUNK_SIZE : STEP_TRAILER, LINE_BYTES);
		return true;
	default:
		if (line.length || line.cut)
			expect_line(stream, STEP_TRAILER, LINE_BYTES);
		return true;
	}
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece line)
{
	struct http1 *self = state;

	if (step != STEP_START)
		return read_rest(&self->request, &exchange->client, step, line);
	if (!line.length)
		return true;

	struct piece verb = take_word(&line), target = take_word(&line);
	const char *method = http_method(verb);
	enum kind kind = piece_is(verb, "HEAD") ? KIND_HEAD : KIND_PLAIN;
	struct name path, name;

	if (!method || verb.cut || (!line.cut && !piece_among(line, "HTTP/1.1 HTTP/1.0")))
		return false;
	if (piece_is(verb, "CONNECT"))
		kind = KIND_CONNECT;
	name_clear(&path);
	exchange_request(
		exchange,
		http_request(&name, method, name_add_path(&path, target) ? path.text : NULL), kind,
		0);
	self->request = (struct body){ 0 };
	expect_line(&exchange->client, STEP_HEADER, LINE_BYTES);
	return true;
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece line)
{
	struct http1 *self = state;

	if (step != STEP_START)
		return read_rest(&self->reply, &exchange->server, step, line);
	if (!line.length)
		return true;

	struct open_request *request = exchange_at(exchange, 0);
	enum kind kind = request ? request->kind : KIND_PLAIN;
	uint64_t status;

	if (!piece_among(take_word(&line), "HTTP/1.1 HTTP/1.0") ||
	    !piece_number(take_word(&line), 10, &status) || status < 100 || status > 999)
		return false;
	if (status >= 200 || status == 101)
		exchange_finish(exchange, request, error_if(status >= 500));
	if (status == 101 || (kind == KIND_CONNECT && status / 100 == 2))
		exchange_abandon(exchange);
	self->reply = (struct body){
		.length = UNTIL_CLOSED,
		.absent = kind == KIND_HEAD || status < 200 || status == 204 || status == 304,
	};
	expect_line(&exchange->server, STEP_HEADER, LINE_BYTES);
	return true;
}

const struct wire_format http1_format = {
	.name = "http",
	.state_size = sizeof(struct http1),
	.matches = matches,
	.client = { { UNIT_LINE, REQUEST_LINE_BYTES }, read_client },
	.server = { { UNIT_LINE, LINE_BYTES }, read_server },
};
