/* memcached's binary protocol. A command has the name that it has in the text protocol. */
#include "protocols/wire_format.h"
#include "util/alloc.h"

#define HEADER_BYTES 24
#define LONGEST_KEY 250
#define LONGEST_BODY (1 << 30)
#define REQUEST_MAGIC 0x80
#define REPLY_MAGIC 0x81
#define OPCODE_STAT 0x10

enum status {
	SUCCESS = 0,
	NOT_FOUND = 1,
	EXISTS = 2,
	NOT_STORED = 5,
	AUTH_CONTINUE = 0x21
};

static const struct command {
	const char *name;
	uint8_t extras; /* bytes, where it has any */
	bool quiet;
} commands[] = {
	[0x00] = { "get", 0, false },	    [0x01] = { "set", 8, false },
	[0x02] = { "add", 8, false },	    [0x03] = { "replace", 8, false },
	[0x04] = { "delete", 0, false },    [0x05] = { "incr", 20, false },
	[0x06] = { "decr", 20, false },	    [0x07] = { "quit", 0, false },
	[0x08] = { "flush_all", 4, false }, [0x09] = { "get", 0, true },
	[0x0a] = { "noop", 0, false },	    [0x0b] = { "version", 0, false },
	[0x0c] = { "get", 0, false },	    [0x0d] = { "get", 0, true },
	[0x0e] = { "append", 0, false },    [0x0f] = { "prepend", 0, false },
	[0x10] = { "stats", 0, false },	    [0x11] = { "set", 8, true },
	[0x12] = { "add", 8, true },	    [0x13] = { "replace", 8, true },
	[0x14] = { "delete", 0, true },	    [0x15] = { "incr", 20, true },
	[0x16] = { "decr", 20, true },	    [0x17] = { "quit", 0, true },
	[0x18] = { "flush_all", 4, true },  [0x19] = { "append", 0, true },
	[0x1a] = { "prepend", 0, true },    [0x1b] = { "verbosity", 4, false },
	[0x1c] = { "touch", 4, false },	    [0x1d] = { "gat", 4, false },
	[0x1e] = { "gat", 4, true },	    [0x20] = { "sasl_list_mechs", 0, false },
	[0x21] = { "sasl_auth", 0, false }, [0x22] = { "sasl_step", 0, false },
	[0x23] = { "gat", 4, false },	    [0x24] = { "gat", 4, true },
};

struct header {
	uint8_t opcode, extras;
	uint16_t key_length, status;
	uint32_t body_length;
};

static bool take_header(struct piece *from, uint8_t magic, struct header *header)
{
	if (take_byte(from) != magic)
		return false;
	header->opcode = take_byte(from);
	header->key_length = take_big_endian(from, 2);
	header->extras = take_byte(from);
	if (header->key_length > LONGEST_KEY || take_byte(from))
		return false;
	header->status = take_big_endian(from, 2);
	header->body_length = take_big_endian(from, 4);
	return header->body_length <= LONGEST_BODY &&
	       header->body_length >= (uint32_t)header->key_length + header->extras;
}

static const struct command *take_command(struct piece *from, struct header *header)
{
	if (!take_header(from, REQUEST_MAGIC, header) || header->opcode >= ARRAY_LEN(commands))
		return NULL;

	const struct command *command = &commands[header->opcode];

	return command->name && (!header->extras || header->extras == command->extras) ? command
										       : NULL;
}

static bool matches(struct piece *start)
{
	struct header header;

	/* Opcode 0 is a get, which has a key. */
	return take_command(start, &header) && (header.opcode || header.key_length);
}

static bool read_client(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct header header;
	const struct command *command = take_command(&piece, &header);

	(void)state, (void)step;
	if (!command)
		return false;
	exchange_request(
		exchange,
		(struct decoded_request){ .name = command->name, .no_reply = command->quiet },
		header.opcode, 0);
	exchange->client.to_pass = header.body_length;
	return true;
}

static bool read_server(void *state, struct exchange *exchange, int step, struct piece piece)
{
	struct open_request *request = exchange_at(exchange, 0);
	struct header header;

	(void)state, (void)step;
	if (!take_header(&piece, REPLY_MAGIC, &header))
		return false;
	exchange->server.to_pass = header.body_length;
	/* The reply to a quiet command has that command's opcode. */
	if (!request || request->kind != header.opcode)
		return true;
	exchange_answer(exchange, request,
			error_if(header.status > EXISTS && header.status != NOT_STORED &&
				 header.status != AUTH_CONTINUE));
	if (header.opcode != OPCODE_STAT || !header.key_length)
		exchange_finish(exchange, request, OUTCOME_OK);
	return true;
}

const struct wire_format memcached_binary_format = {
	.name = "memcached",
	.matches = matches,
	.client = { { UNIT_HEADER, HEADER_BYTES }, read_client },
	.server = { { UNIT_HEADER, HEADER_BYTES }, read_server },
};
