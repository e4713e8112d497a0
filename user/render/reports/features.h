/* Writes what `perfbpf features` found. */
#pragma once

#include <stdio.h>

#include "profile/results/feature.h"

void render_features_text(FILE *out, const struct feature_report *report);
void render_features_json(FILE *out, const struct feature_report *report);
