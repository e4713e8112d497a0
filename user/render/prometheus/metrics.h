/* Prometheus's text format. docs/monitoring.md lists the metrics. */
#pragma once

#include <stdio.h>

#include "profile/results/service.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void render_metrics(FILE *out, const struct services *services, const char *version);
