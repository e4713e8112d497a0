/* The input as --listen, and as the number in a query. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "serve/http/address.h"
#include "util/alloc.h"
#include "util/parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = must(strndup((const char *)data, size));
	union address address;
	struct error err;
	uint64_t seconds;

	if (parse_integer(text, 300, &seconds) && (seconds > 300 || strpbrk(text, "+- x")))
		abort();
	if (address_parse(text, &address, &err))
		return 0;

	AUTO_FREE char *printed = address_text(&address);

	if (address_parse(printed, &address, &err))
		abort();
	return 0;
}
