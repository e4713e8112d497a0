/* What perfbpf itself used, and what it added to the target. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

/* Fills profile->self_cost but for startup_s. The hooks added `added_s` to the target's CPU time.
 */
void self_cost_report(const struct perfbpf_bpf *bpf, double added_s, struct profile *profile);
/* With its memory of the moment, in place of the peak. */
void self_cost_so_far(const struct perfbpf_bpf *bpf, double added_s, struct profile *interval);
