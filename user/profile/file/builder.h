/*
 * Fills a profile from a JSON parser's events, by the table of fields. No tree of the document is
 * built, which would take ten times its size.
 */
#pragma once

#include <yajl/yajl_parse.h>

#include "profile/file/bounds.h"
#include "profile/shape.h"
#include "util/key_table.h"

/* An object or array that is open. */
struct container {
	const struct shape *shape; /* NULL if it is passed over */
	void *value;
	/* Of the member that is being read. */
	const struct shape *member_shape;
	void *member;
	const char *key;	/* NULL in an array */
	size_t index;		/* in an array, or among the fields */
	unsigned __int128 seen; /* a bit for each of MOST_FIELDS */
	struct key_table map_keys;
};

/* Set `profile`, and leave the rest zero. */
struct builder {
	struct profile *profile;
	struct container open[PROFILE_MAX_DEPTH];
	size_t depth;
	bool at_format, saw_format;
	long long format; /* 0 if the document has none */
	/* The first fault. The rest is then only parsed, since a worse one may follow. */
	char *fault;
	VEC(char) text;
};

extern const yajl_callbacks builder_callbacks;

void builder_free(struct builder *builder);
