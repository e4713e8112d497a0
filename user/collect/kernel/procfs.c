#include "collect/kernel/procfs.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/prefix.h"
#include "util/units.h"

bool next_line(FILE *file, char **line)
{
	size_t size = 0;

	free(*line);
	*line = NULL;
	if (!file || getline(line, &size, file) < 0)
		return false;
	*strchrnul(*line, '\n') = '\0';
	return true;
}

static char *line_after(FILE *file, const char *start)
{
	for_each_line(line, file)
		if (after_prefix(line, start))
			return xstrdup(line + strlen(start));
	return NULL;
}

static double number_at(const char *text)
{
	char *end;
	double number = strtod(text, &end);

	return end == text ? NAN : number;
}

FILE *file_open(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return fopen(path, "re");
}

char *file_line(const char *folder, const char *name, const char *start)
{
	AUTO_FCLOSE FILE *file = file_open(folder, name);

	return line_after(file, start);
}

double file_number(const char *folder, const char *name, const char *start)
{
	AUTO_FREE char *text = file_line(folder, name, start);

	return number_at(text ?: "");
}

FILE *procfs_open(pid_t pid, const char *name)
{
	AUTO_FREE char *path =
		pid ? xasprintf("/proc/%d/%s", pid, name) : xasprintf("/proc/self/%s", name);

	return fopen(path, "re");
}

char *procfs_first_line(pid_t pid, const char *name)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);

	return line_after(file, "");
}

static char *procfs_value(pid_t pid, const char *name, const char *label)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);
	AUTO_FREE char *start = xasprintf("%s:", label);

	return line_after(file, start);
}

long long procfs_number(pid_t pid, const char *name, const char *label)
{
	AUTO_FREE char *value = procfs_value(pid, name, label);

	return value ? strtoll(value, NULL, 10) : -1;
}

bool procfs_numbers(pid_t pid, const char *name, const char *const *starts, size_t count,
		    double *numbers)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);
	size_t found = 0;

	for_each_line(line, file)
		for (size_t i = 0; i < count; i++) {
			if (!after_prefix(line, starts[i]))
				continue;
			numbers[i] = number_at(line + strlen(starts[i]));
			if (++found == count)
				return true;
		}
	return false;
}

uint64_t procfs_stat_field(pid_t pid, int field)
{
	AUTO_FREE char *line = procfs_first_line(pid, "stat");
	const char *at = line ? strrchr(line, ')') : NULL; /* the end of the second field */

	for (int passed = 2; at && passed < field; passed++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

double procfs_steal_s(void)
{
	const int steal_column = 8;
	AUTO_FREE char *line = file_line("/proc", "stat", "cpu");
	char *rest = line;
	double ticks = NAN;

	for (int column = 1; line && column <= steal_column; column++)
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

/* Each line of names is followed by one of their values. */
long long procfs_listen_overflows(pid_t pid)
{
	AUTO_FCLOSE FILE *file = procfs_open(pid, "net/netstat");
	AUTO_FREE char *names = NULL;
	AUTO_FREE char *values = NULL;

	while (next_line(file, &names) && next_line(file, &values)) {
		char *names_left = names, *values_left = values, *name, *value;

		while ((name = strsep(&names_left, " ")) && (value = strsep(&values_left, " ")))
			if (!strcmp(name, "ListenOverflows"))
				return strtoll(value, NULL, 10);
	}
	return -1;
}
