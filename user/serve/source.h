/* The collector that serve reads. Another takes its place when it is spent, or a target returns. */
#pragma once

#include "collect/collect.h"

struct source {
	struct collector *collector;
	struct profile profile;
};

/* Its window is open. `collect` must outlive it. */
struct source *source_open(const struct collect_options *collect, struct error *err);
void source_close(struct source *source);
