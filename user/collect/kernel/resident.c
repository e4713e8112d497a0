#include "collect/kernel/resident.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/procfs.h"
#include "util/alloc.h"

#define BYTES_PER_KB 1024
#define MAX_NUMBER (1LL << 48) /* so that sums of bytes cannot overflow */
#define PF_FORKNOEXEC 0x40

/* Whether the file has a "label: number" line for every label. */
static bool read_numbers(pid_t pid, const char *name, const char *const *labels, size_t count,
			 int64_t *numbers)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);
	AUTO_FREE char *line = NULL;
	size_t size = 0, found = 0;

	while (file && found < count && getline(&line, &size, file) > 0) {
		char *value = line;
		const char *label = strsep(&value, ":");

		for (size_t i = 0; value && i < count; i++) {
			if (strcmp(label, labels[i]) == 0) {
				long long number = strtoll(value, NULL, 10);

				numbers[i] = MIN(MAX(number, 0), MAX_NUMBER);
				found++;
			}
		}
	}
	return found == count;
}

bool memory_read(pid_t pid, struct memory_reading *reading)
{
	static const char *const labels[] = { "RssAnon", "RssFile", "RssShmem", "VmHWM", "PPid" };
	int64_t numbers[ARRAY_LEN(labels)] = { 0 };

	if (pid <= 0 || !read_numbers(pid, "status", labels, ARRAY_LEN(labels), numbers))
		return false;
	for (int kind = 0; kind < PAGE_KINDS; kind++)
		reading->bytes[kind] = numbers[kind] * BYTES_PER_KB;
	reading->high_water_bytes = numbers[PAGE_KINDS] * BYTES_PER_KB;
	reading->parent = (pid_t)numbers[PAGE_KINDS + 1];
	return true;
}

int64_t memory_resident_bytes(const struct memory_reading *reading)
{
	return reading->bytes[PAGES_ANONYMOUS] + reading->bytes[PAGES_FILE] +
	       reading->bytes[PAGES_SHARED];
}

bool memory_add_proportional(pid_t pid, int64_t bytes[PAGE_KINDS])
{
	static const char *const labels[PAGE_KINDS] = { "Pss_Anon", "Pss_File", "Pss_Shmem" };
	int64_t kb[PAGE_KINDS] = { 0 };

	if (!read_numbers(pid, "smaps_rollup", labels, PAGE_KINDS, kb))
		return false;
	for (int kind = 0; kind < PAGE_KINDS; kind++)
		bytes[kind] += kb[kind] * BYTES_PER_KB;
	return true;
}

bool memory_is_forked(pid_t pid)
{
	const int flags_after_name = 7;
	AUTO_FREE char *line = procfs_first_line(pid, "stat");
	const char *at = line ? strrchr(line, ')') : NULL;

	for (int field = 0; at && field < flags_after_name; field++)
		at = strchr(at + 1, ' ');
	return at && (strtoul(at, NULL, 10) & PF_FORKNOEXEC);
}
