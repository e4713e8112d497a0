#pragma once

#include "profile/profile.h"

/* Fills each wait's root, and the chain of those that a report names. Needs derive_paths(). */
void derive_chains(struct profile *profile);
