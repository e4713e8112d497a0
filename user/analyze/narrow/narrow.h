/* A profile of only some requests: those of one endpoint, the slowest 1%, or both. */
#pragma once

#include "analyze/narrow/cohort.h"

/* Fills `part`, which shares texts with `whole`, and must be freed before it. */
int narrow_profile(const struct profile *whole, const struct narrowing *narrowing,
		   struct profile *part, struct error *err);
