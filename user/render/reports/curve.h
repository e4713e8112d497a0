/* Writes a curve as text, with a plot. */
#pragma once

#include <stdio.h>

#include "profile/results/curve.h"

void write_text_curve(FILE *out, const struct curve *curve, bool colour);
