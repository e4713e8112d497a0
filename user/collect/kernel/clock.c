#include "collect/kernel/clock.h"

uint64_t kernel_clock_ns(void)
{
	/* A process never leaves its time namespace. */
	static int64_t offset_ns = INT64_MIN;

	if (offset_ns == INT64_MIN)
		offset_ns = procfs_clock_offset_ns();
	return monotonic_ns() - offset_ns;
}

uint64_t process_cpu_ns(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
		return 0;
	return (uint64_t)used.tv_sec * NS_PER_S + used.tv_nsec;
}
