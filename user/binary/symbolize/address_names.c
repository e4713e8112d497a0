#include "binary/symbolize/address_names.h"

size_t address_names_search(const struct address_name *names, size_t count, uint64_t address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (names[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 'a' - 'A';
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

const char *address_names_hex(const char *text, uint64_t *value)
{
	const char *start = text[0] == '0' && text[1] == 'x' ? text + 2 : text;
	int digit;

	*value = 0;
	for (text = start; (digit = hex_digit(*text)) >= 0; text++) {
		if (*value >> 60)
			return NULL;
		*value = *value << 4 | (unsigned int)digit;
	}
	if (text == start || *text != ' ')
		return NULL;
	while (*text == ' ')
		text++;
	return text;
}
