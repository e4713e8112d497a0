/* Compares two profiles. docs/measurement.md gives the method. */
#pragma once

#include "profile/results/diff.h"

/* The result's texts are kept by the profiles. Free it with shape_free(&diff_shape, ...). */
struct diff diff_profiles(struct profile *before, struct profile *after);
