/* A profile of only some requests: those of one endpoint, the slowest 1%, or both. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

struct narrowing {
	const char *endpoint; /* its name, or a part that only it has; NULL for all */
	bool slow;
};

/* Fills `part`, which shares texts with `whole`, and must be freed before it. */
int narrow_profile(const struct profile *whole, const struct narrowing *narrowing,
		   struct profile *part, struct error *err);
