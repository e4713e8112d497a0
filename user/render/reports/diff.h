/* Writes a diff as text. */
#pragma once

#include <stdio.h>

#include "profile/results/diff.h"

void write_text_diff(FILE *out, const struct diff *diff, bool colour);
