#include "collect/kernel/clock.h"

uint64_t kernel_clock_ns(void)
{
	/* A process never leaves its time namespace. */
	static int64_t offset_ns = INT64_MIN;

	if (offset_ns == INT64_MIN)
		offset_ns = procfs_clock_offset_ns();
	return monotonic_ns() - offset_ns;
}
