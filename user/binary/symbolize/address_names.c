#include "binary/symbolize/address_names.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/bisect.h"

size_t address_names_search(const struct address_name *names, size_t count, uint64_t address)
{
	return bisect(i, count, names[i].address < address);
}

const char *address_names_hex(const char *text, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return NULL;
	errno = 0;
	*value = strtoull(text, &end, 16);
	return errno || *end != ' ' ? NULL : end + strspn(end, " ");
}
