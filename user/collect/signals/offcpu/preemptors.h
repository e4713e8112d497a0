#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

void preemptors_report(const struct perfbpf_bpf *bpf, struct profile *profile);
