/* Writes the two wire types of Protocol Buffers that pprof uses. */
#pragma once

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
/* Appends `inner`, a message or a packed list, and frees it. */
void message_nest(struct message *message, int field, struct message *inner);
/* Writes it gzipped, and frees it. */
void message_write_gzip(FILE *out, struct message *message);
