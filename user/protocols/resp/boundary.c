#include "protocols/resp/boundary.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* "*2\r\n$" */
static bool begins_command(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *digit = at + 1;

	while (digit < end && isdigit(*digit))
		digit++;
	return digit > at + 1 && end - digit >= 3 && !memcmp(digit, "\r\n$", 3);
}

size_t resp_find_command(const uint8_t *bytes, size_t length)
{
	const uint8_t *end = bytes + length;

	for (const uint8_t *at = bytes; (at = memchr(at, '*', (size_t)(end - at))); at++)
		if ((at == bytes || at[-1] == '\n') && begins_command(at, end))
			return (size_t)(at - bytes);
	return 0;
}
