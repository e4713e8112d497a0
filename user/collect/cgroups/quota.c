#include "collect/cgroups/quota.h"

#include <string.h>
#include <sys/stat.h>

#include "collect/cgroups/mounts.h"
#include "util/alloc.h"
#include "util/vec.h"

/* The number in a file's first or second word; 0 for "max" and for a missing file. */
static double read_word(const char *folder, const char *name, int word)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[64];

	if (!file || !fgets(line, sizeof(line), file))
		return 0;
	return strtod(word ? line + strcspn(line, " ") : line, NULL);
}

static double quota_cores_at(const char *folder, bool version_1)
{
	double quota_us = read_word(folder, version_1 ? "cpu.cfs_quota_us" : "cpu.max", 0);

	if (quota_us <= 0)
		return 0;

	double period_us = version_1 ? read_word(folder, "cpu.cfs_period_us", 0)
				     : read_word(folder, "cpu.max", 1);

	return period_us > 0 ? quota_us / period_us : 0;
}

static double memory_limit_at(const char *folder, bool version_1)
{
	return read_word(folder, version_1 ? "memory.limit_in_bytes" : "memory.max", 0);
}

static double tightest(const struct cgroup_limits *limits)
{
	double least = 0;

	vec_for_each(limit, limits)
		if (!least || limit->value < least)
			least = limit->value;
	return least;
}

static struct cgroup_limits limits_above(const struct cgroup_place *place,
					 double (*limit_at)(const char *folder, bool version_1))
{
	struct cgroup_mounts mounts = cgroup_mounts_read();
	const struct cgroup_mount *mount = NULL;
	AUTO_FREE char *folder = cgroup_place_folder(&mounts, place, &mount);
	struct cgroup_limits limits = { 0 };

	while (folder && limits.len < MAX_NESTED_LIMITS) {
		double limit = limit_at(folder, place->hierarchy != 0);
		char *slash = strrchr(folder + strlen(mount->folder), '/');
		struct stat status;

		if (limit > 0 && !stat(folder, &status))
			limits.items[limits.len++] = (struct cgroup_limit){ limit, status.st_ino };
		if (!slash)
			break;
		*slash = '\0';
	}
	cgroup_mounts_free(&mounts);
	return limits;
}

struct cpu_cgroup cpu_cgroup_of(pid_t pid)
{
	struct cgroup_places places = cgroup_places_of(pid);
	const struct cgroup_place *place = cgroup_place_for(&places, "cpu");
	struct cpu_cgroup cgroup = { 0 };

	if (place) {
		cgroup.path = xstrdup(place->path);
		cgroup.quotas = limits_above(place, quota_cores_at);
		cgroup.quota_cores = tightest(&cgroup.quotas);
	}
	cgroup_places_free(&places);
	return cgroup;
}

double cgroup_memory_limit_bytes(pid_t pid)
{
	struct cgroup_places places = cgroup_places_of(pid);
	const struct cgroup_place *place = cgroup_place_for(&places, "memory");
	double bytes = -1;

	if (place) {
		struct cgroup_limits limits = limits_above(place, memory_limit_at);

		bytes = tightest(&limits);
	}

	cgroup_places_free(&places);
	return bytes;
}
