/* One page that works offline. These write its data; the scripts in html/ draw it. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/shape.h"

/* Returns -1 if `out` has had a write error. */
int write_html_profile(FILE *out, const struct profile *profile);

/* `id` tells the scripts what to draw: "diff" or "curve". */
void write_html(FILE *out, const char *id, const struct shape *shape, const void *value);
