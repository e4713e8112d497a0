#include "analyze/derive/derive.h"

#include <math.h>

#include "profile/stacks.h"
#include "util/alloc.h"

static void explain_times(struct profile *profile)
{
	const char *reason =
		profile->requests.seen ? "CPU per request is unavailable" : "no requests were seen";

	if (*text_or_empty(profile->cpu_profile.event)) {
		reason = "the samples follow an event, not CPU time";
		profile_unavailable(profile, "cpu_profile.functions.self_s", reason);
		profile_unavailable(profile, "cpu_profile.functions.total_s", reason);
	} else if (!isnan(profile->requests.demand_ms)) {
		return;
	}
	profile_unavailable(profile, "cpu_profile.functions.self_ms_per_request", reason);
	profile_unavailable(profile, "cpu_profile.functions.total_ms_per_request", reason);
}

void derive_cpu_profile(struct profile *profile)
{
	struct cpu_profile *cpu = &profile->cpu_profile;
	AUTO_FREE struct frame_key *keys = frame_keys_of(profile);
	int64_t whole = 0;

	cpu->count = 0;
	vec_for_each(sample, &cpu->samples) {
		cpu->count += sample->count;
		if (profile->stacks.items[sample->stack].end == STACK_WHOLE)
			whole += sample->count;
	}
	if (!cpu->count) {
		cpu->whole_share = NAN;
		profile_unavailable(profile, "cpu_profile.whole_share", "no stack was sampled");
		return;
	}
	cpu->whole_share = (double)whole / (double)cpu->count;
	derive_cpu_functions(profile, keys);
	derive_owners_functions(profile, keys);
	explain_times(profile);
}
