/* Writes a curve as text, with a plot. */
#pragma once

#include "profile/curve.h"
#include "render/render.h"

void write_text_curve(FILE *out, const struct curve *curve, const struct render_options *options);
