/* PostgreSQL's frontend/backend protocol, version 3. */
#include "protocols/sql/normalize.h"
#include "protocols/sql/statements.h"
#include "protocols/wire_format.h"

#define HEADER_BYTES 5
#define NAMES_BYTES 256 /* a portal's and a statement's */
#define VERIFIED_BYTES 64
#define LONGEST_STARTUP 10000
#define LONGEST_MESSAGE (1 << 30)

#define VERSION_3 3
#define CANCEL_REQUEST 80877102
#define SSL_REQUEST 80877103
#define GSS_REQUEST 80877104
#define AUTHENTICATION_OK 0
#define SASL_FINAL 12

/* The step of a message's body is its type. */
enum step {
	STEP_STARTUP = 1,
	STEP_ENCRYPTION
};

enum kind {
	KIND_EXECUTE,
	KIND_FLUSH,
	/* These end with ReadyForQuery. */
	KIND_QUERY,
	KIND_QUERIES, /* a later one may still fail */
	KIND_SYNC,
	KIND_CONNECT,
};

struct progress {
	const char *preparation; /* names what was sent since the last request */
	bool has_request;	 /* since the last Sync */
	bool has_results;
	bool failed;	     /* the server skips what comes before the next Sync */
	bool error_is_early; /* it came before the request that it fails */
};

struct postgresql {
	struct statements statements, portals;
	struct progress progress;
};

static bool is_startup(uint64_t length, uint64_t code)
{
	if (code == SSL_REQUEST || code == GSS_REQUEST)
		return length == 8;
	return length > 8 && (code == CANCEL_REQUEST || code >> 16 == VERSION_3);
}

static bool take_text(struct piece *body)
{
	return piece_all(take_until(body, '\0'), is_text);
}

/* A statement's name and its text, or a portal's name and its statement's. */
static bool take_two_texts(struct piece *body)
{
	if (!take_text(body))
		return false;
	return take_text(body);
}

static bool take_bind_values(struct piece *body)
{
	take(body, 2 * take_big_endian(body, 2));
	for (uint64_t count = take_big_endian(body, 2); count && !body->ran_out; count--) {
		uint64_t length = take_big_endian(body, 4);

		take(body, length == UINT32_MAX ? 0 : length);
	}
	take(body, 2 * take_big_endian(body, 2));
	return true;
}

static bool take_fields(int type, struct piece *body)
{
	switch (type) {
	case 'Q':
		return take_text(body);
	case 'P':
		if (!take_two_texts(body))
			return false;
		take(body, 4 * take_big_endian(body, 2));
		return true;
	case 'B':
		return take_two_texts(body) && take_bind_values(body);
	case 'E':
		return take_text(body) && take(body, 4).length;
	case 'C':
	case 'D':
		return (take_prefix(body, "S") || take_prefix(body, "P")) && take_text(body);
	default:
		return true;
	}
}

static bool matches(struct piece *start)
{
	int type = take_byte(start);

	if (!strchr("QPBECDSX", type) || take_byte(start))
		return false;
	if (!type) {
		uint64_t length = take_big_endian(start, 2);

		return length <= LONGEST_STARTUP && is_startup(length, take_big_endian(start, 4));
	}

	uint64_t length = take_big_endian(start, 3);

	if (length < 4 || ((type == 'S' || type == 'X') && length != 4))
		return false;

	bool whole = length - 4 <= VERIFIED_BYTES;
	struct piece body = take(start, whole ? length - 4 : VERIFIED_BYTES);

	return take_fields(type, &body) && (whole ? !body.ran_out && !body.length : body.ran_out);
}

static bool read_client_header(struct postgresql *self, struct exchange *exchange,
			       struct piece header)
{
	struct progress *progress = &self->progress;
	int type = peek(header, 0);

	/* A startup message has no type, so the header has the first byte of its code. */
	if (!type) {
		uint64_t length = take_big_endian(&header, 4);

		expect_body(&exchange->client, STEP_STARTUP, length - HEADER_BYTES, 3);
		return length >= 8 && length <= LONGEST_STARTUP;
	}
	take(&header, 1);

	uint64_t length = take_big_endian(&header, 4) - 4;

	if (length > LONGEST_MESSAGE || !strchr("QPBECDSHXFpdcf", type) ||
	    (length && strchr("SHXc", type)))
		return false;
	if (strchr("QPBEC", type)) {
		expect_body(&exchange->client, type, length,
			    type == 'Q' || type == 'P' ? SQL_BYTES : NAMES_BYTES);
		return true;
	}
	exchange->client.to_pass = length;
	if (type == 'D' && !progress->preparation) {
		progress->preparation = "(describe)";
	} else if (type == 'p') {
		exchange_request(exchange, named("(connect)"), KIND_CONNECT, 0);
	} else if (type == 'F') {
		exchange_request(exchange, named("(function call)"), KIND_SYNC, 0);
	} else if (type == 'H' && progress->preparation) {
		exchange_request(exchange, named(progress->preparation), KIND_FLUSH, 0);
		progress->preparation = NULL;
		progress->has_request = true;
	} else if (type == 'S') {
		if (progress->has_request)
			exchange_mark(exchange, KIND_SYNC);
		else
			exchange_request(exchange, named(progress->preparation ?: "(sync)"),
					 KIND_SYNC, 0);
		progress->preparation = NULL;
		progress->has_request = false;
	}
	return true;
}

static bool read_startup(struct exchange *exchange, struct piece body)
{
	const uint32_t low_bytes = 0xffffff;
	uint64_t code = take_big_endian(&body, 3);
	struct decoded_request request = named("(connect)");

	if (code == (CANCEL_REQUEST & low_bytes)) {
		request = (struct decoded_request){ .name = "(cancel)", .no_reply = true };
	} else if (code == (SSL_REQUEST & low_bytes) || code == (GSS_REQUEST & low_bytes)) {
		stream_release(&exchange->server);
		expect_header(&exchange->server, STEP_ENCRYPTION, 1);
	} else if (code >> 16 != VERSION_3) {
		return false;
	}
	exchange_request(exchange, request, KIND_CONNECT, 0);
	return true;
}

static bool may_be_several(struct piece text)
{
	take_until(&text, ';');
	return text.cut || !piece_all(text, is_space);
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece body)
{
	struct postgresql *self = state;
	struct progress *progress = &self->progress;
	struct name name;

	if (step == STEP_START)
		return read_client_header(self, exchange, body);
	if (step == STEP_STARTUP)
		return read_startup(exchange, body);

	bool closes_portal = step == 'C' && take_byte(&body) == 'P';
	struct piece first = take_until(&body, '\0');
	struct piece second = step == 'P' || step == 'B' ? take_until(&body, '\0') : first;

	if (body.ran_out && !body.cut)
		return false;
	switch (step) {
	case 'Q':
		exchange_request(exchange, sql_request(&name, first, DIALECT_POSTGRESQL),
				 may_be_several(first) ? KIND_QUERIES : KIND_QUERY, 0);
		progress->preparation = NULL;
		progress->has_request = false;
		break;
	case 'P':
		statements_put(&self->statements, piece_hash(first),
			       sql_request(&name, second, DIALECT_POSTGRESQL));
		progress->preparation = "(prepare)";
		break;
	case 'B':
		statements_put(&self->portals, piece_hash(first),
			       second.cut ? unnamed(UNNAMED_CUT)
					  : statements_get(&self->statements, piece_hash(second)));
		progress->preparation = progress->preparation ?: "(bind)";
		break;
	case 'E':
		exchange_request(exchange,
				 first.cut ? unnamed(UNNAMED_CUT)
					   : statements_get(&self->portals, piece_hash(first)),
				 KIND_EXECUTE, 0);
		progress->preparation = NULL;
		progress->has_request = true;
		break;
	default:
		statements_remove(closes_portal ? &self->portals : &self->statements,
				  piece_hash(first));
		progress->preparation = progress->preparation ?: "(close)";
	}
	return true;
}

static void read_ready(struct progress *progress, struct exchange *exchange)
{
	struct open_request *request;

	for (bool last = false; !last && (request = exchange_at(exchange, 0));) {
		last = request->kind >= KIND_QUERY;
		if (progress->error_is_early)
			exchange_finish(exchange, request, OUTCOME_ERROR);
		else
			exchange_finish(exchange, request, last ? OUTCOME_OK : OUTCOME_UNKNOWN);
		progress->error_is_early = false;
	}
	progress->has_results = progress->failed = progress->error_is_early = false;
}

static void end_statement(struct progress *progress, struct exchange *exchange, bool failed)
{
	struct open_request *request = exchange_at(exchange, 0);

	progress->has_results = request && request->kind == KIND_QUERIES && !failed;
	progress->error_is_early = failed && !request;
	progress->failed = failed;
	if (!request || progress->has_results)
		return;
	if (request->kind < KIND_QUERY || request->kind == KIND_CONNECT)
		exchange_finish(exchange, request, error_if(failed));
	else
		exchange_answer(exchange, request, error_if(failed));
}

/* While it takes the data of a COPY, the server ignores the Sync that followed the Execute. */
static void begin_copy(struct progress *progress, struct exchange *exchange)
{
	struct open_request *copy = exchange_at(exchange, 0), *sync = exchange_at(exchange, 1);

	if (sync && copy->kind == KIND_EXECUTE && sync->kind == KIND_SYNC) {
		exchange_finish(exchange, sync, OUTCOME_OK);
		progress->has_request = true;
	}
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct progress *progress = &((struct postgresql *)state)->progress;
	struct open_request *request = exchange_at(exchange, 0);

	if (step == STEP_ENCRYPTION) {
		exchange_finish(exchange, request, error_if(peek(piece, 0) == 'E'));
		if (peek(piece, 0) != 'N')
			exchange_abandon(exchange);
		return true;
	}
	if (step == 'R') {
		uint64_t code = take_big_endian(&piece, 4);

		/* Any other code asks the client for more. */
		if (code != AUTHENTICATION_OK && code != SASL_FINAL)
			exchange_finish(exchange, request, OUTCOME_OK);
		return true;
	}

	int type = take_byte(&piece);
	uint64_t length = take_big_endian(&piece, 4) - 4;

	if (!type || length > LONGEST_MESSAGE || !strchr("DCZT12EnstI3NSAKRGHWdcVv", type))
		return false;
	if (type == 'R') {
		expect_body(&exchange->server, type, length, 4);
		return true;
	}
	exchange->server.to_pass = length;
	if (type == 'D' || type == 'd')
		progress->has_results = request;
	else if (type == 'Z')
		read_ready(progress, exchange);
	else if (type == 'G')
		begin_copy(progress, exchange);
	else if (strchr("CEIs", type) && !progress->failed)
		end_statement(progress, exchange, type == 'E');
	if (strchr("123tTn", type) && request && request->kind == KIND_FLUSH)
		end_statement(progress, exchange, false);
	return true;
}

static enum outcome outcome_so_far(const void *state)
{
	const struct postgresql *self = state;

	return self->progress.has_results ? OUTCOME_OK : OUTCOME_UNKNOWN;
}

static bool is_busy(const void *state)
{
	const struct postgresql *self = state;

	return self->progress.preparation;
}

static void resume(void *state, const struct exchange *exchange, bool missed)
{
	struct postgresql *self = state;

	(void)exchange;
	self->progress = (struct progress){ 0 };
	if (missed) {
		statements_remove(&self->statements, piece_hash(piece_of("")));
		statements_free(&self->portals);
	}
}

static void close_state(void *state)
{
	struct postgresql *self = state;

	statements_free(&self->statements);
	statements_free(&self->portals);
}

const struct wire_format postgresql_format = {
	.name = "postgresql",
	.state_size = sizeof(struct postgresql),
	.matches = matches,
	.client = { { UNIT_HEADER, HEADER_BYTES }, read_client },
	.server = { { UNIT_HEADER, HEADER_BYTES }, read_server },
	.outcome_so_far = outcome_so_far,
	.is_busy = is_busy,
	.resume = resume,
	.close = close_state,
};
