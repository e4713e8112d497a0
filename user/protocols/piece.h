/* A run of a peer's bytes, and ways to read it that cannot pass its end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct piece {
	const uint8_t *bytes;
	size_t length;
	bool cut;     /* it goes on, in bytes that were not copied or not kept */
	bool ran_out; /* something was taken that it did not have */
};

/* ctype.h's depend on the locale. */
static inline bool is_digit(int c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_lower(int c)
{
	return c >= 'a' && c <= 'z';
}

static inline bool is_upper(int c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool is_letter(int c)
{
	return is_lower(c) || is_upper(c);
}

static inline bool is_hex(int c)
{
	return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'f' && is_letter(c));
}

static inline bool is_space(int c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_printable(int c)
{
	return c >= ' ' && c <= '~';
}

/* In any charset that extends ASCII. */
static inline bool is_text(int c)
{
	return c >= ' ' || is_space(c);
}

static inline int to_upper(int c)
{
	return is_lower(c) ? c - ' ' : c;
}

static inline struct piece piece_of(const char *text)
{
	return (struct piece){ .bytes = (const uint8_t *)text, .length = strlen(text) };
}

/* -1 past the end. */
static inline int peek(struct piece piece, size_t at)
{
	return at < piece.length ? piece.bytes[at] : -1;
}

/* Takes what there is. */
static inline struct piece take(struct piece *from, uint64_t length)
{
	struct piece taken = { .bytes = from->bytes, .cut = length > from->length };

	taken.length = taken.cut ? from->length : length;
	from->ran_out |= taken.cut;
	from->bytes += taken.length;
	from->length -= taken.length;
	return taken;
}

static inline uint64_t take_big_endian(struct piece *from, size_t size)
{
	struct piece taken = take(from, size);
	uint64_t value = 0;

	for (size_t i = 0; i < taken.length; i++)
		value = value << 8 | taken.bytes[i];
	return value;
}

static inline uint64_t take_little_endian(struct piece *from, size_t size)
{
	struct piece taken = take(from, size);
	uint64_t value = 0;

	for (size_t i = taken.length; i--;)
		value = value << 8 | taken.bytes[i];
	return value;
}

static inline uint8_t take_byte(struct piece *from)
{
	return take_big_endian(from, 1);
}

static inline struct piece take_while(struct piece *from, bool (*passes)(int))
{
	size_t length = 0;

	while (length < from->length && passes(from->bytes[length]))
		length++;
	return take(from, length);
}

static inline bool piece_all(struct piece piece, bool (*passes)(int))
{
	take_while(&piece, passes);
	return !piece.length;
}

static inline bool piece_is(struct piece piece, const char *text)
{
	return piece.length == strlen(text) && !memcmp(piece.bytes, text, piece.length);
}

/* Also takes the delimiter. Without one it takes everything, and runs out. */
struct piece take_until(struct piece *from, char delimiter);
/* The next of the words that spaces divide. It is cut if it reaches the end of a cut piece. */
struct piece take_word(struct piece *from);
/* Takes `text` if that comes next. It runs out if only a start of `text` is left. */
bool take_prefix(struct piece *from, const char *text);

/* Whether it is among `words`, which are in upper case and divided by spaces, in either case. */
bool piece_among(struct piece piece, const char *words);
/* False unless it is 1 to 15 digits. */
bool piece_number(struct piece piece, unsigned base, uint64_t *value);
uint64_t piece_hash(struct piece piece);
