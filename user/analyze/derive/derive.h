/* The steps that derive figures. analyze_profile() gives their order. */
#pragma once

#include "analyze/derive/frame_keys.h"
#include "profile/profile.h"

/* The rates of the target's counters and of each process's. It needs the requests' figures. */
void derive_counters(struct profile *profile);
/* Fills requests.path, and each wait's ms_per_request and response_without_ms. */
void derive_paths(struct profile *profile);
/* For any requests that have a histogram and waits. */
void derive_mean_path(const struct profile *profile, const struct requests *requests,
		      struct request_path *path);

/* Who held the interpreter's lock and for how long, and what blocked an event loop. */
void derive_runtimes(struct profile *profile);
/* Fills each wait's root, and the chain of those that a report names. */
void derive_chains(struct profile *profile);
/* Fills profile->capacity from X and D. */
void derive_capacity(struct profile *profile);
void capacity_unavailable(struct profile *profile, const char *reason);
/* From samples of stacks to functions. */
void derive_cpu_profile(struct profile *profile);

/* Lowers capacity.ceiling to that of a lock or of syncs to disk. Needs derive_paths(). */
void limit_by_waits(struct profile *profile);
/* The same for what a runtime runs one at a time. Needs derive_runtimes(). */
void limit_by_runtimes(struct profile *profile);

/* The tables of functions, for a profile with at least one sample. */
void derive_cpu_functions(struct profile *profile, const struct frame_key *keys);
void derive_owners_functions(struct profile *profile, const struct frame_key *keys);
/* Needs the capacity, and may lower its ceiling. */
void derive_pool(struct profile *profile);
void derive_response_errors(struct profile *profile);
