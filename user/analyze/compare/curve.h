/* Finds the knee and the ceiling of response time against throughput. */
#pragma once

#include "profile/results/curve.h"
#include "util/error.h"

/*
 * One point for each profile or, of a single one, for each interval. `files` name them. The texts
 * are kept by the profiles. Free it with shape_free(&curve_shape, ...), also after a failure.
 */
int curve_of_profiles(struct profile *profiles, const char *const *files, size_t count,
		      struct curve *curve, struct error *err);
