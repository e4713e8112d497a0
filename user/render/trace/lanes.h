/* Puts slices that overlap on as few tracks as it can, each inside its parent where that is free.
 */
#pragma once

#include "render/trace/events.h"
#include "util/vec.h"

#define NO_SLICE (-1)

struct open_slice {
	int64_t id, end_us;
};

struct lane {
	struct track track;
	VEC(struct open_slice) open; /* outermost first */
};

struct lanes {
	struct trace *trace;
	int group;
	const char *name; /* of each track, before its number */
	VEC(struct lane) all;
};

/* Slices must come in the order of their starts. False if there would be too many tracks. */
bool lanes_place(struct lanes *lanes, int64_t id, int64_t parent, double from_s, double to_s,
		 struct track *track);
void lanes_free(struct lanes *lanes);
