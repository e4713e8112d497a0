/* The intervals that a profile keeps. However long the window, their number stays bounded. */
#pragma once

#include "profile/profile.h"

struct timeline_row {
	struct interval interval;
	struct response_histogram histogram;
};

/* All zeroes is a new one. */
struct timeline {
	VEC(struct timeline_row) rows;
	double least_s; /* a shorter row takes in the next interval too */
};

void timeline_add(struct timeline *timeline, const struct profile *interval);
void timeline_report(const struct timeline *timeline, struct profile *profile);
void timeline_free(struct timeline *timeline);
