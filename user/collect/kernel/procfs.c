#include "collect/kernel/procfs.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/units.h"

FILE *procfs_open(pid_t pid, const char *name)
{
	AUTO_FREE char *path =
		pid ? xasprintf("/proc/%d/%s", pid, name) : xasprintf("/proc/self/%s", name);

	return fopen(path, "re");
}

char *procfs_first_line(pid_t pid, const char *name)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	if (!file || getline(&line, &size, file) < 0)
		return NULL;
	line[strcspn(line, "\n")] = '\0';
	return xstrdup(line);
}

static char *procfs_value(pid_t pid, const char *name, const char *label)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);
	AUTO_FREE char *line = NULL;
	size_t size = 0, length = strlen(label);

	while (file && getline(&line, &size, file) > 0)
		if (!strncmp(line, label, length) && line[length] == ':')
			return xstrdup(line + length + 1);
	return NULL;
}

long long procfs_number(pid_t pid, const char *name, const char *label)
{
	AUTO_FREE char *value = procfs_value(pid, name, label);

	return value ? strtoll(value, NULL, 10) : -1;
}

pid_t procfs_process_of(pid_t tid)
{
	return (pid_t)procfs_number(tid, "status", "Tgid");
}

double procfs_steal_s(void)
{
	const int steal_column = 8;
	AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
	char line[256], *rest = line + strlen("cpu");
	double ticks = NAN;

	if (!file || !fgets(line, sizeof(line), file) || strncmp(line, "cpu", strlen("cpu")) != 0)
		return NAN;
	for (int column = 1; column <= steal_column; column++)
		ticks = strtod(rest, &rest);
	return ticks / (double)sysconf(_SC_CLK_TCK);
}

int64_t procfs_clock_offset_ns(void)
{
	AUTO_FREE char *line = procfs_first_line(0, "timens_offsets");
	char *rest = line ? strchr(line, ' ') : NULL; /* "monotonic SECONDS NANOSECONDS" */

	if (!rest)
		return 0;

	uint64_t seconds = (uint64_t)strtoll(rest, &rest, 10);

	return (int64_t)(seconds * NS_PER_S + (uint64_t)strtoll(rest, NULL, 10));
}

pid_t procfs_own_pid(pid_t pid)
{
	AUTO_FREE char *ids = procfs_value(pid, "status", "NSpid");
	const char *innermost = ids ? strrchr(ids, '\t') : NULL;

	return innermost ? (pid_t)strtol(innermost, NULL, 10) : pid;
}

char *procfs_program(pid_t pid)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";

	return xstrdup(readlink(link, path, sizeof(path) - 1) > 0 ? basename(path) : "a process");
}
