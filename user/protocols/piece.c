#include "protocols/piece.h"

struct piece take_until(struct piece *from, char delimiter)
{
	const uint8_t *end = memchr(from->bytes, delimiter, from->length);
	struct piece taken = take(from, end ? (size_t)(end - from->bytes) : from->length);

	taken.cut = !end && from->cut;
	take(from, 1);
	return taken;
}

struct piece take_word(struct piece *from)
{
	while (peek(*from, 0) == ' ')
		take(from, 1);
	return take_until(from, ' ');
}

bool take_prefix(struct piece *from, const char *text)
{
	size_t length = strlen(text);

	if (memcmp(from->bytes, text, length < from->length ? length : from->length) != 0)
		return false;
	if (length > from->length) {
		from->ran_out = true;
		return false;
	}
	take(from, length);
	return true;
}

bool piece_among(struct piece piece, const char *words)
{
	while (*words) {
		size_t same = 0;

		for (; *words > ' ' && *words == to_upper(peek(piece, same)); words++)
			same++;
		if (*words <= ' ' && same == piece.length)
			return true;
		while (*words && *words++ != ' ')
			continue;
	}
	return false;
}

bool piece_number(struct piece piece, unsigned base, uint64_t *value)
{
	*value = 0;
	if (!piece.length || piece.length > 15 || !piece_all(piece, base == 16 ? is_hex : is_digit))
		return false;
	while (piece.length) {
		int c = to_upper(take_byte(&piece));

		*value = *value * base + (is_digit(c) ? c - '0' : c - 'A' + 10);
	}
	return true;
}

/* FNV-1a */
uint64_t piece_hash(struct piece piece)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < piece.length; i++)
		hash = (hash ^ piece.bytes[i]) * 0x100000001b3;
	return hash;
}
