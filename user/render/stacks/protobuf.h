/* Writes and reads the two wire types of Protocol Buffers that pprof uses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/vec.h"

/* All zeroes is an empty one. */
struct message {
	VEC(unsigned char) bytes;
};

/* An item of a packed list. */
void message_varint(struct message *message, uint64_t value);
void message_number(struct message *message, int field, uint64_t value);
void message_text(struct message *message, int field, const char *text);
/* Fields that are encoded already. */
void message_append(struct message *message, const unsigned char *bytes, size_t size);
/* Appends `inner`, a message or a packed list, and frees it. */
void message_nest(struct message *message, int field, struct message *inner);
/* Writes it gzipped, and frees it. */
void message_write_gzip(FILE *out, struct message *message);

/* What is left to read of a message or a packed list. */
struct span {
	const unsigned char *start;
	size_t size;
};

/* It has a number or bytes, and the other is empty. */
struct wire_field {
	int id;
	uint64_t number;
	struct span bytes;
};

/* These step past one item. At the end, or at a malformed one, they give false and stay. */
bool span_varint(struct span *span, uint64_t *value);
bool span_field(struct span *span, struct wire_field *field);
