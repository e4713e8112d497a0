#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>

/* What follows `prefix`, or NULL if `text` does not begin with it. As strchr(), it drops const. */
__attribute__((nonnull)) static inline char *after_prefix(const char *text, const char *prefix)
{
	for (; *prefix; prefix++)
		if (*prefix != *text++)
			return NULL;
	return (char *)text;
}

/* The list ends with NULL. False if either is NULL. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && prefixes && *prefixes; prefixes++)
		if (after_prefix(text, *prefixes))
			return true;
	return false;
}

/* The same for glob patterns, which must match all of it. */
static inline bool text_matches(const char *text, const char *const *patterns)
{
	for (; text && patterns && *patterns; patterns++)
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	return false;
}
