#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

/* After the window: fills profile->traffic, and the evidence on the requests in flight. */
void traffic_report(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		    struct profile *profile);
