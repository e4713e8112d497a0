/* The metric that stands in for Prometheus's `up` while serve outlives its target. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

void render_target_up(FILE *out, bool up);
