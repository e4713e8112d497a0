/* The shapes of the model. */
#pragma once

#include "profile/shape.h"

/* Every key of a profile but "format". */
extern const struct shape profile_shape;
extern const struct shape interval_line_shape, verdict_shape, endpoint_shape;

#define profile_clear(profile, member)                                                             \
	shape_clear(&profile_shape, profile, &(profile)->member, sizeof((profile)->member))
