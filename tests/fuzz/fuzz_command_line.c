/* Any arguments give a line that fits, and none of them keeps a later secret from being hidden. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "profile/command.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/secrets.h"

#define MOST_BYTES 4096
#define COLUMNS 40
#define SECRET "JQZ"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char last[] = "\0--password\0" SECRET;

	if (size > MOST_BYTES)
		return 0;

	AUTO_FREE char *cut = without_secrets((const char *)data, size, true);
	AUTO_FREE char *kept = command_shorten(cut, COLUMNS), *label = command_label(cut, COLUMNS);
	AUTO_FREE char *longer = xcalloc(size + sizeof(last), 1);

	if (escaped_width(kept) > COLUMNS || escaped_width(label) > COLUMNS)
		abort();
	memcpy(mempcpy(longer, data, size), last, sizeof(last));

	AUTO_FREE char *text = without_secrets(longer, size + sizeof(last), false);

	if (strcmp(text + strlen(text) - strlen(HIDDEN), HIDDEN) != 0)
		abort();
	return 0;
}
