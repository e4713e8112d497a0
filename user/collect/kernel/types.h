/* Which of the types that tell kernels apart this one has. */
#pragma once

#include <stdbool.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct kernel_types {
	int failure; /* an errno if the kernel's BTF cannot be read */
	/* The youngest thing that perfbpf needs: maps that allocate safely inside the scheduler. */
	bool allocator;
	bool socket_tracepoints;
};

struct kernel_types kernel_types_read(void);
