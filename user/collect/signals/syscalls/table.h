/* Sums the kernel side's counts into profile->syscalls. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

struct syscall_slots {
	struct syscall_counts counts[SYSCALL_SLOTS];
	double errors[SYSCALL_SLOTS]; /* of the calls, at 95%; NAN if nothing bounds them */
};

/* Summed over the CPUs. */
struct syscall_counts syscall_slot_read(const struct perfbpf_bpf *bpf, __u32 slot);
/* With `sees_every_entry`, time in a call that was never entered is left out. */
void syscall_table_report(const struct syscall_slots *slots, bool sees_every_entry,
			  struct profile *profile);
