/* What a profile file may hold. These bound the time and memory that loading it takes. */
#pragma once

#include <stddef.h>

#include "profile/profile.h"
#include "util/error.h"

#define PROFILE_MAX_MB 256 /* after unpacking */
#define PROFILE_MAX_DEPTH 32
#define PROFILE_MAX_VALUES 16000000
#define PROFILE_MAX_CONTAINERS 2000000
#define PROFILE_MAX_SAMPLE_COUNT 1000000000000 /* in one row; all the rows' sum fits 63 bits */
/* Summed over the rows of samples: their stacks' frames, and the names of those. */
#define PROFILE_MAX_SAMPLED_FRAMES 50000000
#define PROFILE_MAX_SAMPLED_MB 2048

/* One quick pass that allocates nothing. It leaves syntax errors to the parser. */
int profile_check_bounds(const char *name, const char *json, size_t size, struct error *err);
/* For a profile that was just loaded: its indexes must be in range, and its counts in bounds. */
int profile_check_stacks(const char *name, const struct profile *profile, struct error *err);
