/*
 * One number of a profile, named by its dotted JSON path. In a list, a name or a position selects
 * the row: syscalls.read.count, waits.0.seconds.
 */
#pragma once

#include "profile/profile.h"
#include "profile/shape.h"
#include "util/error.h"

#define KEY_MAX_BYTES 256

struct key_step {
	const struct shape *from;
	const char *member; /* its JSON key; NULL for a row */
	size_t offset;	    /* of the member */
	char *row;
};

struct key {
	char *text;  /* members in lower case, and rows as they were typed */
	char *plain; /* without the rows, as in profile.unavailable */
	VEC(struct key_step) steps;
	const struct shape *leaf;
};

/* Needs no profile. Letter case does not matter. The error names the nearest key. */
int key_parse(const char *text, struct key *key, struct error *err);
void key_free(struct key *key);
/* NAN if the profile does not hold it; `why` then gets a clause for the caller to free. */
double key_read(const struct key *key, const struct profile *profile, char **why)
	__attribute__((nonnull));
