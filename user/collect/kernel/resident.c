#include "collect/kernel/resident.h"

#include <math.h>

#include "collect/kernel/procfs.h"

#define BYTES_PER_KB 1024
#define MAX_KB 0x1p48 /* so that sums of bytes cannot overflow */
#define FLAGS_FIELD 9
#define PF_FORKNOEXEC 0x40

static int64_t bytes_of(double kb)
{
	return (int64_t)fmin(fmax(kb, 0), MAX_KB) * BYTES_PER_KB;
}

bool memory_read(pid_t pid, struct memory_reading *reading)
{
	static const char *const labels[] = { "RssAnon:", "RssFile:", "RssShmem:", "VmHWM:",
					      "PPid:" };
	double numbers[ARRAY_LEN(labels)] = { 0 };

	if (pid <= 0 || !procfs_numbers(pid, "status", labels, ARRAY_LEN(labels), numbers))
		return false;
	for (int kind = 0; kind < PAGE_KINDS; kind++)
		reading->bytes[kind] = bytes_of(numbers[kind]);
	reading->high_water_bytes = bytes_of(numbers[PAGE_KINDS]);
	reading->parent = (pid_t)fmin(fmax(numbers[PAGE_KINDS + 1], 0), INT32_MAX);
	return true;
}

int64_t memory_resident_bytes(const struct memory_reading *reading)
{
	return reading->bytes[PAGES_ANONYMOUS] + reading->bytes[PAGES_FILE] +
	       reading->bytes[PAGES_SHARED];
}

bool memory_add_proportional(pid_t pid, int64_t bytes[PAGE_KINDS])
{
	static const char *const labels[PAGE_KINDS] = { "Pss_Anon:", "Pss_File:", "Pss_Shmem:" };
	double kb[PAGE_KINDS] = { 0 };

	if (!procfs_numbers(pid, "smaps_rollup", labels, PAGE_KINDS, kb))
		return false;
	for (int kind = 0; kind < PAGE_KINDS; kind++)
		bytes[kind] += bytes_of(kb[kind]);
	return true;
}

bool memory_is_forked(pid_t pid)
{
	return procfs_stat_field(pid, FLAGS_FIELD) & PF_FORKNOEXEC;
}
