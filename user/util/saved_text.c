#include "util/saved_text.h"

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
	char *text, *out;
	size_t length;

	if (!unicode_from_file(data, size, &text, &length) || length != strlen(text)) {
		free(text);
		return NULL;
	}
	out = text;
	for (const char *in = text; *in;)
		*out++ = next_plain(&in);
	*out = '\0';
	return text;
}
