#include "util/saved_text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/unicode.h"

static const struct {
	const char *saved;
	char plain;
} spellings[] = {
	{ "\r\n", '\n' },  { "\r", '\n' },    { "\ufeff", ' ' },
	{ "\u00a0", ' ' }, { "\u202f", ' ' }, { "\u200b", ' ' },
};

/* Returns the end of what was written, or NULL. */
static char *from_utf16(const char *data, size_t size, char *out)
{
	size_t length;

	return unicode_from_utf16(data, size, out, &length) ? out + length : NULL;
}

static char next_plain(const char **text)
{
	for (size_t i = 0; i < ARRAY_LEN(spellings); i++) {
		if (strncmp(*text, spellings[i].saved, strlen(spellings[i].saved)) == 0) {
			*text += strlen(spellings[i].saved);
			return spellings[i].plain;
		}
	}
	return *(*text)++;
}

char *saved_text(const char *data, size_t size)
{
	bool utf16 = size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2));
	char *text = xcalloc(size + 1, 2), *out = text;
	char *end = utf16 ? from_utf16(data, size, text) : mempcpy(text, data, size);

	if (end != text + strlen(text)) {
		free(text);
		return NULL;
	}
	for (const char *in = text; *in;)
		*out++ = next_plain(&in);
	*out = '\0';
	return text;
}
