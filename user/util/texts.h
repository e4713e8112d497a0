/* A set of strings, in which equal ones share one copy. */
#pragma once

#include <stddef.h>

/* All zeroes is an empty one. */
struct texts {
	void *tree; /* tsearch()'s: balanced, so that no choice of names makes it slow */
	size_t bytes;
};

/* The copy, which lives until texts_free(). */
const char *texts_add(struct texts *texts, const char *text) __attribute__((returns_nonnull));
void texts_free(struct texts *texts);
