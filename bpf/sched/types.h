/* What the scheduler hooks share with user space. */
#pragma once

#include "bpf/base/types.h"

struct preemptor_counts {
	__u64 ns;
	__u32 pid;
	bool in_target;
	char name[NAME_SIZE];
};
