/* One page that works offline. These write its data; the scripts in html/ draw it. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "profile/results/curve.h"
#include "profile/results/diff.h"

/* Returns -1 if `out` has had a write error. */
int write_html_profile(FILE *out, const struct profile *profile);

void write_html_diff(FILE *out, const struct diff *diff);
void write_html_curve(FILE *out, const struct curve *curve);
