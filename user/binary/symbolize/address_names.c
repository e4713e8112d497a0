#include "binary/symbolize/address_names.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *address_names_hex(const char *text, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, 16);
	return errno || *end != ' ' ? NULL : end + strspn(end, " ");
}
