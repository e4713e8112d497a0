/* Writes a diff as text. */
#pragma once

#include "profile/diff.h"
#include "render/render.h"

void write_text_diff(FILE *out, const struct diff *diff, const struct render_options *options);
