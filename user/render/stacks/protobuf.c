#include "render/stacks/protobuf.h"

#include <string.h>
#include <zlib.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

void message_varint(struct message *message, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*vec_push(&message->bytes) = (unsigned char)(value | 0x80);
	*vec_push(&message->bytes) = (unsigned char)value;
}

void message_number(struct message *message, int field, uint64_t value)
{
	message_varint(message, (uint64_t)field << 3 | WIRE_VARINT);
	message_varint(message, value);
}

static void add_bytes(struct message *message, int field, const unsigned char *bytes, size_t size)
{
	message_varint(message, (uint64_t)field << 3 | WIRE_BYTES);
	message_varint(message, size);
	for (size_t i = 0; i < size; i++)
		*vec_push(&message->bytes) = bytes[i];
}

void message_text(struct message *message, int field, const char *text)
{
	add_bytes(message, field, (const unsigned char *)text, strlen(text));
}

void message_nest(struct message *message, int field, struct message *inner)
{
	add_bytes(message, field, inner->bytes.items, inner->bytes.len);
	vec_free(&inner->bytes);
}

void message_write_gzip(FILE *out, struct message *message)
{
	z_stream stream = { .next_in = message->bytes.items, .avail_in = (uInt)message->bytes.len };
	unsigned char chunk[1 << 14];
	int status;

	/* With these arguments it fails only when memory runs out. */
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	do {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = deflate(&stream, Z_FINISH);
		fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
	} while (status == Z_OK);
	deflateEnd(&stream);
	vec_free(&message->bytes);
}
