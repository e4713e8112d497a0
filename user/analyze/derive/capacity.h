#pragma once

#include "profile/profile.h"

/* Fills profile->capacity from X and D. */
void derive_capacity(struct profile *profile);
void capacity_unavailable(struct profile *profile, const char *reason);
