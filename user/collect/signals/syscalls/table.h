/* Sums the kernel side's counts into profile->syscalls. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

/* With `sees_every_entry`, time in a call that was never entered is left out. */
void syscall_table_report(const struct perfbpf_bpf *bpf, const __u64 unfinished_ns[SYSCALL_SLOTS],
			  bool sees_every_entry, struct profile *profile);
