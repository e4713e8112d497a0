#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

/* The part of profile->traffic that an interval has too. */
void traffic_report_counts(const struct cpu_counts *counts, struct profile *profile);
/* After the window: fills profile->traffic, and the evidence on the requests in flight. */
void traffic_report(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		    struct profile *profile);
