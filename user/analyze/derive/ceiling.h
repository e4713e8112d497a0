/* What the limits that can lower the ceiling share. */
#pragma once

#include "profile/profile.h"

/* If that is lower. `wait` is NULL for a pool. */
void capacity_lower_to_wait(struct profile *profile, const struct wait *wait, double ceiling);
double serving_threads(const struct profile *profile);
