/* The CPU profile: from samples of stacks to functions. */
#pragma once

#include "analyze/derive/frame_keys.h"

/* It needs the requests' figures. */
void derive_cpu_profile(struct profile *profile);

/* Its parts, for a profile with at least one sample. */
void derive_cpu_functions(struct profile *profile, const struct frame_key *keys);
void derive_owners_functions(struct profile *profile, const struct frame_key *keys);
