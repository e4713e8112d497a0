/* The time for which a signal's probes were kept off the target, and why. */
#pragma once

#include "collect/probes/keeper.h"
#include "profile/profile.h"

struct outage {
	uint64_t since_ns; /* 0 unless one is under way */
	uint64_t first_ns, last_ns, total_ns;
	bool by_tracer, by_suspension;
};

/* Does nothing if there was no loss. */
void outage_begin(struct outage *outage, struct lease_loss loss);
void outage_end(struct outage *outage, uint64_t now_ns);
/* Whether it took more than that share of the profile's window. */
bool outage_exceeds(const struct outage *outage, double share, const struct profile *profile);
/* Completes "because ...". */
const char *outage_cause(const struct outage *outage);
/* `effect` is such as "Pauses were not timed". */
void outage_note(const struct outage *outage, const char *effect, struct profile *profile);
