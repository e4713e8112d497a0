#pragma once

#include "profile/profile.h"

/* Lowers capacity.ceiling to that of a lock or of syncs to disk. Needs derive_paths(). */
void limit_by_waits(struct profile *profile);
