#include "render/stacks/protobuf.h"

#include <string.h>
#include <zlib.h>

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

#define MAX_VARINT_BYTES 10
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

void message_append(struct message *message, const unsigned char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*vec_push(&message->bytes) = bytes[i];
}

static void add_bytes(struct message *message, int field, const unsigned char *bytes, size_t size)
{
	message_varint(message, (uint64_t)field << 3 | WIRE_BYTES);
	message_varint(message, size);
	message_append(message, bytes, size);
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

static void skip(struct span *span, size_t bytes)
{
	span->start += bytes;
	span->size -= bytes;
}

bool span_varint(struct span *span, uint64_t *value)
{
	*value = 0;
	for (size_t i = 0; i < span->size && i < MAX_VARINT_BYTES; i++) {
		*value |= (uint64_t)(span->start[i] & 0x7f) << 7 * i;
		if (span->start[i] < 0x80) {
			skip(span, i + 1);
			return true;
		}
	}
	return false;
}

bool span_field(struct span *span, struct wire_field *field)
{
	struct span rest = *span;
	uint64_t tag, value;

	if (!span_varint(&rest, &tag) || tag > UINT32_MAX || !span_varint(&rest, &value))
		return false;
	*field = (struct wire_field){ .id = (int)(tag >> 3) };
	if ((tag & 7) == WIRE_VARINT) {
		field->number = value;
	} else if ((tag & 7) == WIRE_BYTES && value <= rest.size) {
		field->bytes = (struct span){ rest.start, value };
		skip(&rest, value);
	} else {
		return false;
	}
	*span = rest;
	return true;
}
