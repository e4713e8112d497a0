/* The tables of functions, for a profile with at least one sample. */
#pragma once

#include "analyze/derive/frame_keys.h"

void derive_cpu_functions(struct profile *profile, const struct frame_key *keys);
void derive_owners_functions(struct profile *profile, const struct frame_key *keys);
