/* FastCGI 1.0, between a web server and an application. */
#include <stdlib.h>

#include "protocols/names/path.h"
#include "protocols/wire_format.h"
#include "util/alloc.h"

#define HEADER_BYTES 8
#define PARAMS_BYTES 16384
#define STDOUT_BYTES 4096
#define VERSION 1

/* The step of a record's content is its type. */
enum type {
	BEGIN_REQUEST = 1,
	END_REQUEST = 3,
	PARAMS = 4,
	STDOUT = 6,
	GET_VALUES = 9,
	LAST_TYPE = 11
};

struct record {
	uint16_t id;
	uint8_t padding;
};

struct fastcgi {
	struct record client, server;
	uint16_t untold; /* the request whose parameters are being read, or 0 */
	uint32_t params_length;
	uint8_t *params; /* only if one record was not enough */
	/* The start of the reply's header line, less its spaces. Records may divide it anywhere. */
	uint16_t line_owner;
	uint8_t line_length;
	uint8_t line[sizeof("Status:500")];
};

static bool matches(struct piece *start)
{
	const uint64_t last_role = 3;

	if (take_byte(start) != VERSION)
		return false;

	uint8_t type = take_byte(start);

	if (type == GET_VALUES)
		return !take_big_endian(start, 2) && take(start, 6).length &&
		       take_prefix(start, "FCGI_");
	return type == BEGIN_REQUEST && take_big_endian(start, 2) &&
	       take_big_endian(start, 2) == 8 && take(start, 2).length &&
	       take_big_endian(start, 2) - 1 < last_role;
}

static bool read_header(struct record *record, struct stream *stream, struct piece header,
			uint32_t keep)
{
	uint8_t version = take_byte(&header), type = take_byte(&header);

	if (version != VERSION || !type || type > LAST_TYPE)
		return false;
	record->id = take_big_endian(&header, 2);
	expect_body(stream, type, take_big_endian(&header, 2), keep);
	record->padding = take_byte(&header);
	return true;
}

static uint64_t take_length(struct piece *params)
{
	return peek(*params, 0) < 0x80 ? take_byte(params) : take_big_endian(params, 4) & INT32_MAX;
}

static void forget_params(struct fastcgi *self)
{
	free(self->params);
	self->params = NULL;
	self->params_length = self->untold = 0;
}

/* Unless these are the last of the parameters, it waits for those that it lacks. */
static bool tell(struct fastcgi *self, struct exchange *exchange, struct piece params, bool last)
{
	struct piece method = piece_of(""), uri = method, script = piece_of("/");
	struct decoded_request request = unnamed(UNNAMED_CUT);
	struct name path, name;

	while (params.length && !(method.length && uri.length)) {
		uint64_t key_length = take_length(&params), value_length = take_length(&params);
		struct piece key = take(&params, key_length), value = take(&params, value_length);

		if (piece_is(key, "REQUEST_METHOD") && !value.cut)
			method = value;
		else if (piece_is(key, "REQUEST_URI"))
			uri = value;
		else if (piece_is(key, "SCRIPT_NAME"))
			script = value;
	}
	if (!last && (!method.length || !uri.length || uri.cut))
		return false;
	name_clear(&path);
	if ((!params.cut || (method.length && uri.length)) &&
	    name_add_path(&path, uri.length ? uri : script))
		request = http_request(&name, http_method(method), path.text);
	exchange_request(exchange, request, 0, self->untold);
	forget_params(self);
	return true;
}

static void tell_from_held(struct fastcgi *self, struct exchange *exchange, bool cut)
{
	struct piece params = { self->params ?: (const uint8_t *)"", self->params_length,
				.cut = cut };

	tell(self, exchange, params, true);
}

static void read_params(struct fastcgi *self, struct exchange *exchange, struct piece content)
{
	bool last = content.cut || !content.length;

	if (!self->params) {
		if (tell(self, exchange, content, last))
			return;
		self->params = must(malloc(PARAMS_BYTES));
	}

	struct piece fits = take(&content, PARAMS_BYTES - self->params_length);

	memcpy(self->params + self->params_length, fits.bytes, fits.length);
	self->params_length += fits.length;
	if (last || content.length)
		tell_from_held(self, exchange, content.cut || content.length);
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct fastcgi *self = state;

	if (step == STEP_START)
		return read_header(&self->client, &exchange->client, piece,
				   peek(piece, 1) == PARAMS && self->untold ? PARAMS_BYTES : 0);
	exchange->client.to_pass += self->client.padding;
	if (step == BEGIN_REQUEST) {
		if (self->untold)
			tell_from_held(self, exchange, true);
		self->untold = self->client.id;
	} else if (step == PARAMS && self->untold && self->client.id == self->untold) {
		read_params(self, exchange, piece);
	}
	return true;
}

static void read_output(struct fastcgi *self, struct exchange *exchange,
			struct open_request *request, struct piece content)
{
	if (self->line_owner != request->key)
		self->line_length = 0;
	self->line_owner = request->key;
	while (content.length && !request->answered) {
		uint8_t c = take_byte(&content);
		struct piece line = { .bytes = self->line, .length = self->line_length };

		if (c != '\n') {
			if (!is_space(c) && self->line_length < sizeof(self->line))
				self->line[self->line_length++] = c;
			continue;
		}
		self->line_length = 0;
		if (!line.length)
			exchange_answer(exchange, request, OUTCOME_OK);
		else if (piece_among(take_until(&line, ':'), "STATUS"))
			exchange_answer(exchange, request,
					error_if(is_digit(peek(line, 0)) && peek(line, 0) >= '5'));
	}
	if (content.cut)
		exchange_answer(exchange, request, OUTCOME_UNKNOWN);
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	const size_t protocol_status_at = 4;
	struct fastcgi *self = state;

	if (step == STEP_START)
		return read_header(&self->server, &exchange->server, piece,
				   peek(piece, 1) == STDOUT ? STDOUT_BYTES
							    : protocol_status_at + 1);
	exchange->server.to_pass += self->server.padding;

	struct open_request *request = exchange_find(exchange, self->server.id);

	if (step == STDOUT && request)
		read_output(self, exchange, request, piece);
	if (step == END_REQUEST)
		exchange_finish(exchange, request,
				peek(piece, protocol_status_at) > 0 ? OUTCOME_ERROR
								    : OUTCOME_UNKNOWN);
	if (step == END_REQUEST || piece.cut)
		self->line_length = 0;
	return true;
}

static bool is_busy(const void *state)
{
	const struct fastcgi *self = state;

	return self->untold;
}

static void resume(void *state, const struct exchange *exchange, bool missed)
{
	struct fastcgi *self = state;

	(void)exchange, (void)missed;
	forget_params(self);
	self->line_length = 0;
}

static void close_state(void *state)
{
	forget_params(state);
}

const struct wire_format fastcgi_format = {
	.name = "fastcgi",
	.state_size = sizeof(struct fastcgi),
	.by_key = true,
	.matches = matches,
	.client = { { UNIT_HEADER, HEADER_BYTES }, read_client },
	.server = { { UNIT_HEADER, HEADER_BYTES }, read_server },
	.is_busy = is_busy,
	.resume = resume,
	.close = close_state,
};
