/* Writes a profile as JSON. */
#pragma once

#include <stdio.h>

#include "profile/fields.h"
#include "profile/profile.h"

/* Returns -1 if `out` has had a write error. Flushing it is up to the caller. */
int profile_write_json(FILE *out, const struct profile *profile);
/* The same for any value that has a shape. */
int shape_write_json(FILE *out, const struct shape *shape, const void *value);
int shape_write_json_line(FILE *out, const struct shape *shape, const void *value);
