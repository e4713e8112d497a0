#include "collect/probes/outage.h"

#include <math.h>

void outage_begin(struct outage *outage, struct lease_loss loss)
{
	if (!loss.at_ns)
		return;
	outage->since_ns = outage->since_ns ?: loss.at_ns;
	outage->first_ns = outage->first_ns ?: loss.at_ns;
	outage->by_tracer |= loss.to_tracer;
	outage->by_suspension |= !loss.to_tracer;
}

void outage_end(struct outage *outage, uint64_t now_ns)
{
	if (!outage->since_ns)
		return;
	if (now_ns > outage->since_ns)
		outage->total_ns += now_ns - outage->since_ns;
	outage->last_ns = now_ns;
	outage->since_ns = 0;
}

bool outage_exceeds(const struct outage *outage, double share, const struct profile *profile)
{
	return (double)outage->total_ns / NS_PER_S > share * profile->window.seconds;
}

const char *outage_cause(const struct outage *outage)
{
	if (outage->by_tracer && outage->by_suspension)
		return "a debugger was attached to the target, and perfbpf was suspended";
	return outage->by_tracer ? "a debugger or tracer was attached to the target"
				 : "perfbpf was suspended or held up";
}

void outage_note(const struct outage *outage, const char *effect, struct profile *profile)
{
	if (outage->total_ns)
		profile_note(profile, "%s for %.2f s, because %s.", effect,
			     fmin((double)outage->total_ns / NS_PER_S, profile->window.seconds),
			     outage_cause(outage));
}
