#include "util/texts.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *texts_add(struct texts *texts, const char *text)
{
	const char *const *kept = tfind(text, &texts->tree, compare);

	if (!kept) {
		kept = must(tsearch(xstrdup(text), &texts->tree, compare));
		texts->bytes += strlen(text) + 1;
	}
	return *kept;
}

void texts_free(struct texts *texts)
{
	tdestroy(texts->tree, free);
	*texts = (struct texts){ 0 };
}
