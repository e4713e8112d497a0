#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

void rivals_report(const struct perfbpf_bpf *bpf, struct profile *profile);
