/* memcached's text protocol, with the meta commands. */
#include "protocols/wire_format.h"
#include "util/vec.h"

#define LINE_BYTES 480 /* a key is up to 250 */
#define CRLF_BYTES 2

enum step {
	STEP_LIST = 1
};

enum kind {
	KIND_CLASSIC,
	KIND_META,
	KIND_NOOP,
	KIND_NO_REPLY
};

static const struct command {
	const char *name;
	enum kind kind;
	uint8_t words;	   /* the fewest after the command */
	uint8_t size_word; /* which of them is the size of the data that follows, from 1 */
	bool takes_noreply;
} commands[] = {
	{ "get", KIND_CLASSIC, 1, 0, false },
	{ "set", KIND_CLASSIC, 4, 4, true },
	{ "mg", KIND_META, 1, 0, false },
	{ "ms", KIND_META, 2, 2, false },
	{ "md", KIND_META, 1, 0, false },
	{ "ma", KIND_META, 1, 0, false },
	{ "me", KIND_META, 1, 0, false },
	{ "mn", KIND_NOOP, 0, 0, false },
	{ "gets", KIND_CLASSIC, 1, 0, false },
	{ "gat", KIND_CLASSIC, 2, 0, false },
	{ "gats", KIND_CLASSIC, 2, 0, false },
	{ "add", KIND_CLASSIC, 4, 4, true },
	{ "replace", KIND_CLASSIC, 4, 4, true },
	{ "append", KIND_CLASSIC, 4, 4, true },
	{ "prepend", KIND_CLASSIC, 4, 4, true },
	{ "cas", KIND_CLASSIC, 5, 4, true },
	{ "delete", KIND_CLASSIC, 1, 0, true },
	{ "incr", KIND_CLASSIC, 2, 0, true },
	{ "decr", KIND_CLASSIC, 2, 0, true },
	{ "touch", KIND_CLASSIC, 2, 0, true },
	{ "stats", KIND_CLASSIC, 0, 0, false },
	{ "version", KIND_CLASSIC, 0, 0, false },
	{ "flush_all", KIND_CLASSIC, 0, 0, true },
	{ "verbosity", KIND_CLASSIC, 1, 0, true },
	{ "cache_memlimit", KIND_CLASSIC, 1, 0, true },
	{ "slabs", KIND_CLASSIC, 1, 0, false },
	{ "lru", KIND_CLASSIC, 1, 0, false },
	{ "lru_crawler", KIND_CLASSIC, 1, 0, false },
	{ "quit", KIND_NO_REPLY, 0, 0, false },
};

struct command_line {
	const struct command *command;
	uint64_t data_bytes;
	bool no_reply;
};

static const struct command *find_command(struct piece word)
{
	return word.cut ? NULL : array_find(command, commands, piece_is(word, command->name));
}

static bool parse(struct piece line, struct command_line *parsed)
{
	const struct command *command = find_command(take_word(&line));
	size_t words = 0;

	if (!command)
		return false;
	*parsed = (struct command_line){ command, 0, command->kind == KIND_NO_REPLY };
	for (struct piece word; (word = take_word(&line)).length && !word.cut;) {
		if (++words == command->size_word) {
			if (!piece_number(word, 10, &parsed->data_bytes))
				return false;
			parsed->data_bytes += CRLF_BYTES;
		}
		if (words > command->words)
			parsed->no_reply |=
				command->kind == KIND_META
					? piece_is(word, "q")
					: command->takes_noreply && piece_is(word, "noreply");
	}
	return words >= command->words || line.cut;
}

static bool is_in_command(int c)
{
	return is_lower(c) || c == '_';
}

static bool is_in_line(int c)
{
	return c >= ' ';
}

static bool matches(struct piece *start)
{
	struct piece rest = *start;
	struct piece word = take_while(&rest, is_in_command);
	struct command_line parsed;

	if (rest.length && !find_command(word))
		return false;

	struct piece line = take_while(start, is_in_line);

	line.cut = line.length >= LINE_BYTES;
	if (line.cut)
		line.length = LINE_BYTES;
	return (line.cut || take_prefix(start, "\r\n") || take_prefix(start, "\n")) &&
	       parse(line, &parsed) && !memmem(line.bytes, line.length, " HTTP/", strlen(" HTTP/"));
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece line)
{
	struct command_line parsed;

	(void)state, (void)step;
	if (!parse(line, &parsed))
		return false;
	exchange_request(exchange,
			 (struct decoded_request){ .name = parsed.command->name,
						   .no_reply = parsed.no_reply },
			 parsed.command->kind, 0);
	exchange->client.to_pass = parsed.data_bytes;
	return true;
}

static bool pass_data(struct stream *stream, struct piece line, int size_word)
{
	uint64_t size;

	while (--size_word)
		take_word(&line);
	if (!piece_number(take_word(&line), 10, &size))
		return false;
	stream->to_pass = size + CRLF_BYTES;
	return true;
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece line)
{
	struct open_request *request = exchange_at(exchange, 0);
	struct piece word = take_word(&line);
	bool failed = piece_among(word, "ERROR CLIENT_ERROR SERVER_ERROR");
	bool is_item = piece_among(word, "VALUE STAT ITEM PREFIX");
	enum kind answers = KIND_CLASSIC;

	(void)state;
	if (word.cut)
		return false;
	if (piece_is(word, "MN"))
		answers = KIND_NOOP;
	else if (piece_among(word, "VA HD EN NF NS EX ME"))
		answers = KIND_META;
	else if (!failed && !is_item && !(word.length && piece_all(word, is_digit)) &&
		 !piece_among(word,
			      "END STORED NOT_STORED EXISTS NOT_FOUND DELETED TOUCHED OK VERSION "
			      "RESET BUSY BADCLASS NOSPARE NOTFULL UNSAFE SAME"))
		return false;
	/*
	 * A quiet command does reply to a hit or a failure, which must not be taken for the next's.
	 */
	if (step == STEP_START && request &&
	    (request->kind == answers || (failed && request->kind != KIND_NOOP)))
		exchange_finish(exchange, request, error_if(failed));
	if (is_item)
		expect_line(&exchange->server, STEP_LIST, LINE_BYTES);
	if (piece_is(word, "VALUE"))
		return pass_data(&exchange->server, line, 3);
	return !piece_is(word, "VA") || pass_data(&exchange->server, line, 1);
}

const struct wire_format memcached_text_format = {
	.name = "memcached",
	.matches = matches,
	.client = { { UNIT_LINE, LINE_BYTES }, read_client },
	.server = { { UNIT_LINE, LINE_BYTES }, read_server },
};
