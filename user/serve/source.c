#include "serve/source.h"

#include <malloc.h>

#include "util/alloc.h"

struct source *source_open(const struct collect_options *collect, struct error *err)
{
	struct source *source = xcalloc(1, sizeof(*source));

	source->collector = collector_open(collect, &source->profile, err);
	if (!source->collector || collector_start(source->collector, err)) {
		source_close(source);
		return NULL;
	}
	malloc_trim(0); /* loading took the kernel's types, and more */
	return source;
}

void source_close(struct source *source)
{
	if (!source)
		return;
	collector_close(source->collector);
	profile_free(&source->profile);
	free(source);
	malloc_trim(0);
}
