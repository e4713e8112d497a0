/*
 * The CPU samples under names that a person can act on. A library's inner functions count as the
 * one that the program called, and code without symbols as its named caller.
 */
#pragma once

#include "profile/profile.h"

struct hot_spot {
	const char *function;
	/* In the program's own code: its hottest line, or else the line that calls it most. */
	const struct frame *place;
	bool is_called_from_place;
	/* Of all samples. The last three are parts of the first. */
	double share, place_share, kernel_share;
	double nameless_share; /* in callees of which no name is known */
};

/* Fills `top`, largest first, and returns how many. Without user frames, it has the kernel's. */
size_t hot_spots(const struct profile *profile, struct hot_spot *top, size_t max);
