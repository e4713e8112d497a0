/* The client/server protocol of MySQL and MariaDB, without compression. */
#include "protocols/sql/normalize.h"
#include "protocols/sql/statements.h"
#include "protocols/wire_format.h"

#define HEADER_BYTES 4
#define FULL_PACKET 0xffffff /* the next one goes on with it */
#define LOGIN_BYTES 32	     /* before the user's name; a request for TLS has no more */
#define LONGEST_LOGIN 0xffff
#define STATUS_BYTES 24 /* an OK packet has its status within these */
#define VERIFIED_BYTES 16
#define EOF_BYTES 5

#define CLIENT_COMPRESS 0x20
#define CLIENT_PROTOCOL_41 0x200
#define CLIENT_ZSTD_COMPRESSION 0x4000000
#define SERVER_MORE_RESULTS 0x8
#define SERVER_CURSOR_EXISTS 0x40
#define PROGRESS_REPORT 0xffff /* MariaDB's, in place of an error's code */

/* Keys of statements, beside the server's ids. */
#define LAST_PREPARED UINT32_MAX
#define AWAITING_ID(request_id) ((request_id) + (1ULL << 32))

enum {
	PACKET_OK = 0,
	PACKET_UPLOAD = 0xfb,
	PACKET_EOF = 0xfe,
	PACKET_ERROR = 0xff
};

enum command_code {
	COM_INIT_DB = 0x02,
	COM_QUERY = 0x03,
	COM_STMT_PREPARE = 0x16,
	COM_STMT_EXECUTE = 0x17,
	COM_STMT_CLOSE = 0x19,
	COM_STMT_BULK_EXECUTE = 0xfa,
};

enum step {
	STEP_LOGIN = 1,
	STEP_COMMAND,
	STEP_ARGUMENTS,
	STEP_PAYLOAD
};

/* A request's key is the sequence number that its reply starts with. */
enum kind {
	KIND_SIMPLE,
	KIND_RESULTS,
	KIND_PREPARE,
	KIND_LOGIN,
	KIND_NO_REPLY
};

static const struct command {
	uint8_t code;
	uint8_t length; /* of the packet, where that is fixed */
	enum kind kind;
	const char *name;
} commands[] = {
	{ COM_QUERY, 0, KIND_RESULTS, NULL },
	{ COM_STMT_EXECUTE, 0, KIND_RESULTS, NULL },
	{ COM_STMT_BULK_EXECUTE, 0, KIND_RESULTS, NULL },
	{ COM_STMT_PREPARE, 0, KIND_PREPARE, "(prepare)" },
	{ COM_STMT_CLOSE, 5, KIND_NO_REPLY, "(close)" },
	{ COM_INIT_DB, 0, KIND_SIMPLE, "(use database)" },
	{ 0x01, 1, KIND_NO_REPLY, "(quit)" },
	{ 0x04, 0, KIND_SIMPLE, "(field list)" },
	{ 0x07, 2, KIND_SIMPLE, "(refresh)" },
	{ 0x08, 0, KIND_SIMPLE, "(shutdown)" },
	{ 0x09, 1, KIND_SIMPLE, "(statistics)" },
	{ 0x0a, 1, KIND_RESULTS, "(process list)" },
	{ 0x0c, 5, KIND_SIMPLE, "(kill)" },
	{ 0x0d, 1, KIND_SIMPLE, "(debug)" },
	{ 0x0e, 1, KIND_SIMPLE, "(ping)" },
	{ 0x11, 0, KIND_LOGIN, "(change user)" },
	{ 0x12, 0, KIND_SIMPLE, "(binlog dump)" },
	{ 0x15, 0, KIND_SIMPLE, "(register replica)" },
	{ 0x18, 0, KIND_NO_REPLY, "(send long data)" },
	{ 0x1a, 5, KIND_SIMPLE, "(reset statement)" },
	{ 0x1b, 3, KIND_SIMPLE, "(set option)" },
	{ 0x1c, 9, KIND_SIMPLE, "(fetch)" },
	{ 0x1e, 0, KIND_SIMPLE, "(binlog dump)" },
	{ 0x1f, 1, KIND_SIMPLE, "(reset connection)" },
};

struct packet {
	uint32_t length;
	uint8_t sequence;
	bool continues; /* the one before it */
};

enum reply_phase {
	BEFORE_REPLY,
	BEFORE_RESULT,
	IN_COLUMNS,
	IN_ROWS
};

struct progress {
	struct packet client, server;
	const struct command *command;
	enum reply_phase phase;
	bool uploading; /* a file for LOAD DATA, whose sequence numbers pass through 0 */
	bool will_compress;
};

struct mysql {
	struct statements statements;
	struct progress progress;
};

static const struct command *find_command(uint8_t code, uint32_t length)
{
	return array_find(command, commands,
			  command->code == code && (!command->length || command->length == length));
}

static uint64_t take_length_encoded(struct piece *from)
{
	uint8_t first = take_byte(from);

	return first < 0xfc ? first : take_little_endian(from, first == 0xfe ? 8 : first - 0xfa);
}

static bool is_zero(int c)
{
	return !c;
}

/* Returns the capabilities, or 0. MariaDB uses the last four bytes of the filler. */
static uint32_t take_login(struct piece *payload)
{
	const size_t packet_size_and_charset = 5, filler = 19;
	uint32_t capabilities = take_little_endian(payload, 4);

	if (!(capabilities & CLIENT_PROTOCOL_41))
		return 0;
	take(payload, packet_size_and_charset);
	return piece_all(take(payload, filler), is_zero) ? capabilities : 0;
}

/* MySQL 8 starts a query with a count of attributes and a 1, which no text has in that place. */
static bool has_attributes(struct piece query)
{
	return peek(query, 1) == 1;
}

static void take_attributes(struct piece *query)
{
	/* By type. Any other value begins with its length. */
	static const uint8_t sizes[] = {
		[1] = 1, [2] = 2, [3] = 4, [4] = 4, [5] = 8, [8] = 8, [9] = 4, [13] = 2
	};
	size_t count = take_byte(query);

	take(query, 1);
	if (!count)
		return;

	struct piece nulls = take(query, (count + 7) / 8);
	uint8_t types[UINT8_MAX];

	take(query, 1);
	for (size_t i = 0; i < count; i++) {
		types[i] = take_little_endian(query, 2);
		take(query, take_length_encoded(query));
	}
	for (size_t i = 0; i < count && !query->ran_out; i++) {
		size_t size = types[i] < sizeof(sizes) ? sizes[types[i]] : 0;

		if (!(nulls.bytes[i / 8] >> i % 8 & 1))
			take(query, size ?: take_length_encoded(query));
	}
}

static bool matches_text(struct piece *start, uint32_t length, bool may_have_attributes)
{
	struct piece text = take(start, length < VERIFIED_BYTES ? length : VERIFIED_BYTES);

	if (may_have_attributes && has_attributes(text)) {
		size_t count = take_big_endian(&text, 2) >> 8;

		/* After the bitmap of nulls, a 1 says that the types follow. */
		if (count)
			return count <= 32 && peek(text, (count + 7) / 8) == 1;
	}
	return text.length >= 2 && piece_all(text, is_text);
}

static bool matches(struct piece *start)
{
	uint32_t length = take_little_endian(start, 3);
	uint8_t sequence = take_byte(start);

	if (sequence == 1)
		return length >= LOGIN_BYTES && length <= LONGEST_LOGIN && take_login(start);

	const struct command *command =
		length && !sequence ? find_command(take_byte(start), length) : NULL;

	if (!command)
		return false;
	switch (command->code) {
	case COM_QUERY:
	case COM_STMT_PREPARE:
	case COM_INIT_DB:
		return matches_text(start, length - 1, command->code == COM_QUERY);
	case COM_STMT_EXECUTE:
		/* An id, flags, and a count of iterations that is always 1. */
		return length >= 10 && take_little_endian(start, 4) && take_byte(start) < 0x10 &&
		       take_little_endian(start, 4) == 1;
	case COM_STMT_BULK_EXECUTE:
		return length >= 7 && take_little_endian(start, 4) &&
		       (take_little_endian(start, 2) | 0x40) == 0xc0;
	default:
		return command->length;
	}
}

static void take_header(struct packet *packet, struct piece header)
{
	packet->continues = packet->length == FULL_PACKET;
	packet->length = take_little_endian(&header, 3);
	packet->sequence = take_byte(&header);
}

static bool read_client_header(struct progress *progress, struct exchange *exchange,
			       struct piece header)
{
	struct packet *packet = &progress->client;
	struct open_request *newest = exchange_at(exchange, exchange->count - 1);

	take_header(packet, header);
	if (packet->continues || progress->uploading || packet->sequence > 1) {
		if (packet->continues && newest)
			newest->key = (uint8_t)(packet->sequence + 1);
		progress->uploading &= packet->length > 0;
		exchange->client.to_pass = packet->length;
		/* Later rounds of a login, or a file that the server asked for out of sight. */
		return packet->continues || newest || exchange->server.state != DECODER_IN_STEP;
	}
	if (packet->sequence)
		expect_body(&exchange->client, STEP_LOGIN, packet->length, LOGIN_BYTES);
	else
		expect_header(&exchange->client, STEP_COMMAND, 1);
	return packet->length;
}

static bool read_login(struct progress *progress, struct exchange *exchange, struct piece payload)
{
	uint32_t capabilities = take_login(&payload);

	if (!capabilities || payload.ran_out)
		return false;
	exchange_request(exchange, named("(connect)"), KIND_LOGIN, 0);
	progress->will_compress = capabilities & (CLIENT_COMPRESS | CLIENT_ZSTD_COMPRESSION);
	if (progress->client.length == LOGIN_BYTES)
		exchange_abandon(exchange);
	return true;
}

static void read_arguments(struct mysql *self, struct exchange *exchange, struct piece arguments)
{
	const struct command *command = self->progress.command;
	struct decoded_request request = named(command->name), statement;
	struct name name;
	uint64_t id;

	switch (command->code) {
	case COM_QUERY:
		if (has_attributes(arguments))
			take_attributes(&arguments);
		request = sql_request(&name, arguments, DIALECT_MYSQL);
		break;
	case COM_STMT_PREPARE:
		statement = sql_request(&name, arguments, DIALECT_MYSQL);
		statements_put(&self->statements, LAST_PREPARED, statement);
		statements_put(&self->statements, AWAITING_ID(exchange->next_id), statement);
		break;
	case COM_STMT_EXECUTE:
	case COM_STMT_BULK_EXECUTE:
		id = take_little_endian(&arguments, 4);
		request = arguments.ran_out ? unnamed(UNNAMED_CUT)
					    : statements_get(&self->statements, id);
		break;
	case COM_STMT_CLOSE:
		statements_remove(&self->statements, take_little_endian(&arguments, 4));
		break;
	default:
		break;
	}
	request.no_reply = command->kind == KIND_NO_REPLY;
	exchange_request(exchange, request, command->kind, 1);
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct mysql *self = state;
	struct progress *progress = &self->progress;
	uint8_t code;

	switch (step) {
	case STEP_START:
		return read_client_header(progress, exchange, piece);
	case STEP_LOGIN:
		return read_login(progress, exchange, piece);
	case STEP_COMMAND:
		code = take_byte(&piece);
		progress->command = find_command(code, progress->client.length);
		expect_body(&exchange->client, STEP_ARGUMENTS, progress->client.length - 1,
			    code == COM_QUERY || code == COM_STMT_PREPARE ? SQL_BYTES : 4);
		return progress->command;
	default:
		read_arguments(self, exchange, piece);
		return true;
	}
}

/* Of an OK or EOF packet, after its first byte. */
static uint16_t take_status(struct piece *payload, bool is_old_eof)
{
	if (is_old_eof) {
		take(payload, 2);
	} else {
		take_length_encoded(payload);
		take_length_encoded(payload);
	}
	return take_little_endian(payload, 2);
}

/* A statement can fail after its columns, or some rows, have been sent. True at the reply's end. */
static bool read_results(struct progress *progress, int type, struct piece payload)
{
	bool in_result = progress->phase >= IN_COLUMNS;
	bool is_old_eof = in_result && progress->server.length == EOF_BYTES;

	if (!in_result && type != PACKET_OK) {
		progress->uploading = type == PACKET_UPLOAD;
		progress->phase = progress->uploading ? BEFORE_RESULT : IN_COLUMNS;
		return false;
	}
	if (in_result && (type != PACKET_EOF || progress->server.length == FULL_PACKET))
		return false;

	uint16_t status = take_status(&payload, is_old_eof);

	/* Only where the old form of EOF is in use does one follow the columns. */
	if (is_old_eof && progress->phase == IN_COLUMNS && !(status & SERVER_CURSOR_EXISTS)) {
		progress->phase = IN_ROWS;
		return false;
	}
	progress->phase = BEFORE_RESULT;
	return !(status & SERVER_MORE_RESULTS);
}

static void read_prepared(struct mysql *self, uint64_t request_id, int type, struct piece payload)
{
	uint64_t id = take_little_endian(&payload, 4);

	if (type == PACKET_OK && !payload.ran_out)
		statements_put(&self->statements, id,
			       statements_get(&self->statements, AWAITING_ID(request_id)));
	statements_remove(&self->statements, AWAITING_ID(request_id));
}

static void read_payload(struct mysql *self, struct exchange *exchange, struct piece payload)
{
	struct progress *progress = &self->progress;
	struct open_request *request = exchange_at(exchange, 0);
	int type = peek(take(&payload, 1), 0);
	struct piece error = payload;

	if (!request)
		return;
	if (type == PACKET_ERROR && take_little_endian(&error, 2) == PROGRESS_REPORT) {
		request->key = (uint8_t)(progress->server.sequence + 1);
		return;
	}
	/*
	 * This passes over what is left of an earlier reply, such as a prepared statement's
	 * columns.
	 */
	if (progress->phase == BEFORE_REPLY && request->kind != KIND_LOGIN &&
	    progress->server.sequence != request->key)
		return;
	if (type == -1 && payload.cut) {
		if (progress->phase < IN_COLUMNS)
			exchange_answer(exchange, request, OUTCOME_UNKNOWN);
		exchange->server.state = DECODER_OUTRUN;
		return;
	}
	if (request->kind == KIND_PREPARE)
		read_prepared(self, request->id, type, payload);
	if (type != PACKET_ERROR &&
	    ((request->kind == KIND_LOGIN && type != PACKET_OK) ||
	     (request->kind == KIND_RESULTS && !read_results(progress, type, payload))))
		return;
	progress->phase = BEFORE_REPLY;
	exchange_finish(exchange, request, error_if(type == PACKET_ERROR));
	if (progress->will_compress)
		exchange_abandon(exchange);
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct mysql *self = state;
	struct packet *packet = &self->progress.server;
	uint8_t expected = packet->sequence + 1;

	if (step == STEP_PAYLOAD) {
		if (!packet->continues)
			read_payload(self, exchange, piece);
		return true;
	}
	take_header(packet, piece);
	expect_body(&exchange->server, STEP_PAYLOAD, packet->length, STATUS_BYTES);
	return self->progress.phase < IN_COLUMNS || packet->sequence == expected;
}

static enum outcome outcome_so_far(const void *state)
{
	const struct mysql *self = state;

	return self->progress.phase >= IN_COLUMNS ? OUTCOME_OK : OUTCOME_UNKNOWN;
}

static void resume(void *state, const struct exchange *exchange, bool missed)
{
	struct mysql *self = state;

	(void)exchange;
	self->progress = (struct progress){ 0 };
	if (missed)
		statements_remove(&self->statements, LAST_PREPARED);
}

static void close_state(void *state)
{
	struct mysql *self = state;

	statements_free(&self->statements);
}

const struct wire_format mysql_format = {
	.name = "mysql",
	.state_size = sizeof(struct mysql),
	.matches = matches,
	.client = { { UNIT_HEADER, HEADER_BYTES }, read_client },
	.server = { { UNIT_HEADER, HEADER_BYTES }, read_server },
	.outcome_so_far = outcome_so_far,
	.resume = resume,
	.close = close_state,
};
