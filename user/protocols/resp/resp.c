/* The protocol of Redis and Valkey, in versions 2 and 3. */
#include "protocols/resp/commands.h"
#include "protocols/wire_format.h"

#define LINE_BYTES 128
#define CRLF_BYTES 2
#define MOST_ELEMENTS UINT32_MAX

enum step {
	STEP_ELEMENT = 1,
	STEP_WORD
};

enum kind {
	KIND_PLAIN,
	KIND_WHILE_SUBSCRIBED, /* a message may come before its reply, even in RESP2 */
	KIND_SUBSCRIPTION,     /* its key counts the channels that are yet to be confirmed */
};

struct resp {
	uint32_t arguments, arguments_read;
	bool is_told;
	char name[RESP_NAME_SIZE];
	uint64_t elements_left; /* of the server's message, at any depth */
	bool at_event_type;
};

static bool take_length_line(struct piece *start, const char *type)
{
	if (!take_prefix(start, type))
		return false;

	size_t digits = take_while(start, is_digit).length;

	return take_prefix(start, "\r\n") && digits;
}

static bool matches(struct piece *start)
{
	if (peek(*start, 0) == '*')
		return take_length_line(start, "*") && take_length_line(start, "$");

	/* Other protocols have lines of words too, so only the usual inline commands count. */
	struct piece command = take_while(start, is_letter);

	if (!start->length)
		return take(start, 1).length;
	if (piece_among(command, "GET SET DEL INCR DECR MGET MSET EXISTS ECHO")) {
		if (!take_prefix(start, " "))
			return false;

		struct piece rest = take_while(start, is_printable);

		if (memmem(rest.bytes, rest.length, "HTTP/", strlen("HTTP/")))
			return false;
	} else if (!piece_among(command, "PING INFO DBSIZE")) {
		return false;
	}
	return take_prefix(start, "\r\n") || take_prefix(start, "\n");
}

static void tell(struct resp *self, struct exchange *exchange, struct decoded_request request)
{
	const char *name = request.name ?: "";
	enum kind kind = KIND_PLAIN;

	if (strstr(name, "SUBSCRIBE"))
		kind = KIND_SUBSCRIPTION;
	else if (piece_among(piece_of(name), "PING QUIT RESET"))
		kind = KIND_WHILE_SUBSCRIBED;
	request.no_reply = !strcmp(name, "REPLCONF ACK");
	exchange_request(exchange, request, kind, self->arguments - 1);
	self->is_told = true;
}

static bool read_inline(struct resp *self, struct exchange *exchange, struct piece line)
{
	struct piece command = take_word(&line), rest = line;

	if (!command.length)
		return true;
	if (command.cut || !resp_command(self->name, command))
		return false;
	if (resp_has_subcommands(self->name))
		resp_add_subcommand(self->name, take_word(&line));
	for (self->arguments = 1; take_word(&rest).length;)
		self->arguments++;
	tell(self, exchange, named(self->name));
	return true;
}

static void read_word(struct resp *self, struct exchange *exchange, struct piece word)
{
	bool is_first = self->arguments_read == 1;

	if (word.cut && word.length <= LONGEST_RESP_WORD) {
		tell(self, exchange, unnamed(UNNAMED_CUT));
	} else if (!is_first) {
		resp_add_subcommand(self->name, word);
		tell(self, exchange, named(self->name));
	} else if (!resp_command(self->name, word)) {
		tell(self, exchange, named("(unknown command)"));
	} else if (self->arguments == 1 || !resp_has_subcommands(self->name)) {
		tell(self, exchange, named(self->name));
	}
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct resp *self = state;
	struct stream *stream = &exchange->client;
	uint64_t number;

	if (step == STEP_START) {
		if (!take_prefix(&piece, "*"))
			return read_inline(self, exchange, piece);
		if (!piece_number(piece, 10, &number) || number > MOST_ELEMENTS)
			return false;
		self->arguments = number;
		self->arguments_read = 0;
		self->is_told = false;
	} else if (step == STEP_ELEMENT) {
		if (!take_prefix(&piece, "$") || !piece_number(piece, 10, &number))
			return false;
		self->arguments_read++;
		if (!self->is_told) {
			expect_body(stream, STEP_WORD, number, LONGEST_RESP_WORD + 1);
			return true;
		}
		stream->to_pass = number + CRLF_BYTES;
	} else {
		read_word(self, exchange, piece);
		stream->to_pass += CRLF_BYTES;
	}
	if (self->arguments_read < self->arguments)
		expect_line(stream, STEP_ELEMENT, LINE_BYTES);
	return true;
}

static void begin_reply(struct resp *self, struct exchange *exchange, int type, uint64_t count)
{
	struct open_request *request = exchange_at(exchange, 0);

	if (type == '>' || (type == '*' && count >= 3 && request && request->kind != KIND_PLAIN))
		self->at_event_type = count;
	else
		exchange_finish(exchange, request, error_if(type == '-' || type == '!'));
}

static void read_event_type(struct exchange *exchange, struct piece type)
{
	struct open_request *request = exchange_at(exchange, 0);

	if (request && request->kind == KIND_SUBSCRIPTION &&
	    memmem(type.bytes, type.length, "subscribe", strlen("subscribe")) &&
	    request->key-- <= 1)
		exchange_finish(exchange, request, OUTCOME_OK);
}

static bool read_element(struct resp *self, struct exchange *exchange, bool is_first,
			 struct piece line)
{
	int type = take_byte(&line);
	bool is_blob = type == '$' || type == '=' || type == '!';
	bool is_map = type == '%' || type == '|';
	bool is_aggregate = is_map || type == '*' || type == '~' || type == '>';
	bool at_event_type = self->at_event_type;
	uint64_t number = 0;

	if (!is_blob && !is_aggregate && (!type || !strchr("+-:_,#(", type)))
		return false;
	if (piece_is(line, "-1"))
		is_blob = false;
	else if ((is_blob || is_aggregate) &&
		 (!piece_number(line, 10, &number) || number > MOST_ELEMENTS))
		return false;

	self->at_event_type = false;
	self->elements_left += (is_aggregate ? number << is_map : 0) - 1;
	/*
	 * Attributes come before what they describe. At the top, that is read as the next message.
	 */
	if (type == '|')
		self->elements_left += !is_first;
	else if (is_first)
		begin_reply(self, exchange, type, number);
	if (is_blob && at_event_type)
		expect_body(&exchange->server, STEP_WORD, number, LONGEST_RESP_WORD);
	else if (is_blob)
		exchange->server.to_pass = number + CRLF_BYTES;
	return true;
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct resp *self = state;
	struct stream *stream = &exchange->server;

	if (step == STEP_WORD) {
		read_event_type(exchange, piece);
		stream->to_pass += CRLF_BYTES;
	} else {
		if (step == STEP_START) {
			self->elements_left = 1;
			self->at_event_type = false;
		}
		if (!read_element(self, exchange, step == STEP_START, piece))
			return false;
	}
	if (stream->step != STEP_WORD && self->elements_left)
		expect_line(stream, STEP_ELEMENT, LINE_BYTES);
	return true;
}

const struct wire_format resp_format = {
	.name = "resp",
	.state_size = sizeof(struct resp),
	.matches = matches,
	.client = { { UNIT_LINE, LINE_BYTES }, read_client },
	.server = { { UNIT_LINE, LINE_BYTES }, read_server },
};
