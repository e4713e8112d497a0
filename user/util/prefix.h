#pragma once

#include <stddef.h>

/* What follows `prefix`, or NULL if `text` does not begin with it. As strchr(), it drops const. */
__attribute__((nonnull)) static inline char *after_prefix(const char *text, const char *prefix)
{
	for (; *prefix; prefix++)
		if (*prefix != *text++)
			return NULL;
	return (char *)text;
}
