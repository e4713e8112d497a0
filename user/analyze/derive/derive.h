/* The steps that derive figures, in the order in which analyze_profile() takes them. */
#pragma once

#include "profile/profile.h"

/* The rates of the target's counters and of each process's. It needs the requests' figures. */
void derive_counters(struct profile *profile);
/* Fills requests.path, and each wait's ms_per_request and response_without_ms. */
void derive_paths(struct profile *profile);
/* Fills each wait's root, and the chain of those that a report names. */
void derive_chains(struct profile *profile);
/* Fills profile->capacity from X and D. */
void derive_capacity(struct profile *profile);
void capacity_unavailable(struct profile *profile, const char *reason);
/* From samples of stacks to functions. */
void derive_cpu_profile(struct profile *profile);
