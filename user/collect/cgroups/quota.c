#include "collect/cgroups/quota.h"

#include <math.h>
#include <sys/stat.h>

#include "collect/kernel/procfs.h"

/* Each gives something above 0 only if that folder sets a limit. */
static double quota_cores_at(const char *folder, bool version_1)
{
	AUTO_FREE char *line = file_line(folder, version_1 ? "cpu.cfs_quota_us" : "cpu.max", "");
	char *rest;
	double quota_us = strtod(line ?: "", &rest);

	if (quota_us <= 0)
		return 0;

	double period_us =
		version_1 ? file_number(folder, "cpu.cfs_period_us", "") : strtod(rest, NULL);

	return period_us > 0 ? quota_us / period_us : 0;
}

static double memory_limit_at(const char *folder, bool version_1)
{
	return file_number(folder, version_1 ? "memory.limit_in_bytes" : "memory.max", "");
}

static struct cgroup_limits limits_of(const cgroup_mount_vec *mounts,
				      const struct cgroup_place *place,
				      double (*limit_at)(const char *folder, bool version_1))
{
	const struct cgroup_mount *mount = NULL;
	AUTO_FREE char *folder = cgroup_place_folder(mounts, place, &mount);
	struct cgroup_limits limits = { .path = place->path };

	for (bool more = folder; more && limits.len < MAX_NESTED_LIMITS;
	     more = cgroup_folder_up(mount, folder)) {
		double limit = limit_at(folder, place->hierarchy != 0);
		struct stat status;

		if (limit > 0 && !stat(folder, &status)) {
			limits.items[limits.len++] = (struct cgroup_limit){ limit, status.st_ino };
			limits.tightest = fmin(limit, limits.tightest ?: limit);
		}
	}
	return limits;
}

struct cgroup_limits cgroup_cpu_quotas(const cgroup_mount_vec *mounts,
				       const struct cgroup_place *place)
{
	return limits_of(mounts, place, quota_cores_at);
}

double cgroup_memory_limit_bytes(pid_t pid)
{
	AUTO_PLACES cgroup_place_vec places = cgroup_places_of(pid);
	const struct cgroup_place *place = cgroup_place_for(&places, "memory");

	if (!place)
		return -1;

	AUTO_MOUNTS cgroup_mount_vec mounts = cgroup_mounts_read();

	return limits_of(&mounts, place, memory_limit_at).tightest;
}
