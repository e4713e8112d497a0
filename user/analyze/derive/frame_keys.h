/* Tells which frames are the same function, and which the same line. */
#pragma once

#include "profile/profile.h"

struct frame_key {
	size_t function, site; /* indexes of the frames that stand for all their equals */
	bool kernel;
};

/* One for each of profile.frames, for the caller to free. */
struct frame_key *frame_keys_of(const struct profile *profile) __attribute__((returns_nonnull));
