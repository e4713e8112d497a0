#include "collect/signals/limits/usage.h"

#include <dirent.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "collect/kernel/procfs.h"

enum controller {
	MEMORY,
	PIDS,
	CONTROLLERS
};

static const char *const controller_names[CONTROLLERS] = { "memory", "pids" };

/* By controller, then version 2 and 1. */
static const struct cgroup_files {
	const char *limit, *used, *droppable;
} cgroup_files[CONTROLLERS][2] = {
	[MEMORY] = { { "memory.max", "memory.current", "inactive_file " },
		     { "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file " } },
	[PIDS] = { { "pids.max", "pids.current", NULL }, { "pids.max", "pids.current", NULL } },
};

struct limited_cgroup {
	enum controller controller;
	const struct cgroup_mount *mount;
	char *folder;
};

/* The lowest RLIMIT_NPROC among one user's processes. */
struct user {
	long long uid;
	double limit, tasks;
};

typedef VEC(struct user) user_list;

double usage_share(const struct usage *usage)
{
	return usage->limit > 0 ? usage->used / usage->limit : -1;
}

static bool usage_is_closer(const struct usage *usage, double used, double limit)
{
	return used >= 0 && limit > 0 && isfinite(limit) && used / limit > usage_share(usage);
}

void usage_offer(struct usage *usage, double used, double limit, const char *format, ...)
{
	va_list args;

	if (!usage_is_closer(usage, used, limit))
		return;
	usage->used = used;
	usage->limit = limit;
	va_start(args, format);
	vsnprintf(usage->owner, sizeof(usage->owner), format, args);
	va_end(args);
}

/* Unlike prlimit(), the file needs no right over the process. */
struct rlimits rlimits_of(pid_t pid)
{
	static const char *const labels[] = { "Max open files", "Max processes", "Max stack size" };
	double soft[ARRAY_LEN(labels)] = { 0 };

	procfs_numbers(pid, "limits", labels, ARRAY_LEN(labels), soft);
	for (size_t i = 0; i < ARRAY_LEN(labels); i++)
		soft[i] = isnan(soft[i]) ? INFINITY : soft[i]; /* "unlimited" */
	return (struct rlimits){ soft[0], soft[1], soft[2] };
}

/* From Linux 6.2 on, the folder's size is the count. */
static double count_fds(pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
	struct stat status;
	double count = 0;

	if (stat(path, &status) == 0 && status.st_size > 0)
		return (double)status.st_size;

	DIR *folder = opendir(path);

	if (!folder)
		return NAN;
	for (const struct dirent *entry; (entry = readdir(folder));)
		count += entry->d_name[0] != '.';
	closedir(folder);
	return count;
}

static void read_fds(pid_t pid, double limit, struct usage *fds)
{
	double count = count_fds(pid);

	if (!usage_is_closer(fds, count, limit))
		return;

	AUTO_FREE char *name = procfs_first_line(pid, "comm");

	usage_offer(fds, count, limit, "%s (pid %d)", name ?: "a process", pid);
}

static void add_cgroups(struct limits_reader *reader, const cgroup_place_vec *places)
{
	for (enum controller controller = 0; controller < CONTROLLERS; controller++) {
		const struct cgroup_place *place =
			cgroup_place_for(places, controller_names[controller]);
		const struct cgroup_mount *mount = NULL;
		AUTO_FREE char *folder =
			place ? cgroup_place_folder(&reader->mounts, place, &mount) : NULL;

		for (bool more = folder; more; more = cgroup_folder_up(mount, folder))
			*vec_push(&reader->cgroups) =
				(struct limited_cgroup){ controller, mount, xstrdup(folder) };
	}
}

static void forget_cgroups(struct limits_reader *reader)
{
	vec_for_each(cgroup, &reader->cgroups)
		free(cgroup->folder);
	vec_free(&reader->cgroups);
}

COMPARISON(compare_cgroups, struct limited_cgroup,
	   ASCENDING(a->controller, b->controller) ?: strcmp(a->folder, b->folder))

/* Those of the processes, and all above them. */
static void find_cgroups(struct limits_reader *reader, const pid_t *pids, size_t count)
{
	bool found = false;

	if (!reader->mounts.len)
		reader->mounts = cgroup_mounts_read();
	for (size_t i = 0; i < count; i++) {
		AUTO_PLACES cgroup_place_vec places = cgroup_places_of(pids[i]);

		if (places.len && !found)
			forget_cgroups(reader);
		found |= places.len > 0;
		add_cgroups(reader, &places);
	}
	vec_sort(&reader->cgroups, compare_cgroups);
}

static void read_cgroup(const struct limited_cgroup *cgroup, struct limits *limits)
{
	const struct cgroup_files *files =
		&cgroup_files[cgroup->controller][cgroup->mount->hierarchy != 0];
	double limit = file_number(cgroup->folder, files->limit, "");
	bool of_memory = cgroup->controller == MEMORY;

	/* Version 1 spells "no memory limit" as about 2^63. */
	if (isnan(limit) || (of_memory && limit >= limits->machine_memory.limit))
		return;

	AUTO_FREE char *path = cgroup_mount_path(cgroup->mount, cgroup->folder);
	double used = file_number(cgroup->folder, files->used, "");

	if (files->droppable)
		used -= fmin(fmax(file_number(cgroup->folder, "memory.stat", files->droppable), 0),
			     used);
	usage_offer(of_memory ? &limits->cgroup_memory : &limits->tasks, used, limit, "cgroup %s",
		    path);
}

/* The fourth word is "RUNNING/ALL". */
static double machine_tasks(void)
{
	AUTO_FREE char *line = file_line("/proc", "loadavg", "");
	const char *slash = strchr(line ?: "", '/');

	return slash ? strtod(slash + 1, NULL) : NAN;
}

static void read_machine(struct limits *limits)
{
	const double bytes_per_kb = 1024;
	double total = file_number("/proc", "meminfo", "MemTotal:") * bytes_per_kb;
	double available = file_number("/proc", "meminfo", "MemAvailable:") * bytes_per_kb;

	usage_offer(&limits->machine_memory, total - available, total, "the machine");
	usage_offer(&limits->machine_tasks, machine_tasks(),
		    fmin(file_number("/proc/sys/kernel", "threads-max", ""),
			 file_number("/proc/sys/kernel", "pid_max", "")),
		    "the machine");
}

/* RLIMIT_NPROC does not bind root. */
static void note_user(user_list *users, pid_t pid, double limit)
{
	long long uid = procfs_number(pid, "status", "Uid");
	struct user *user = vec_find(known, users, known->uid == uid);

	if (user)
		user->limit = fmin(user->limit, limit);
	else if (uid > 0)
		*vec_push(users) = (struct user){ .uid = uid, .limit = limit };
}

/* The limit is on all the tasks of the user, and no file has their number. */
static void read_users(const user_list *users, struct usage *tasks)
{
	DIR *proc = users->len ? opendir("/proc") : NULL;

	if (!proc)
		return;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		long long uid = pid > 0 ? procfs_number(pid, "status", "Uid") : -1;
		struct user *user = vec_find(known, users, known->uid == uid);

		if (user)
			user->tasks += fmax((double)procfs_number(pid, "status", "Threads"), 0);
	}
	closedir(proc);
	vec_for_each(user, users)
		usage_offer(tasks, user->tasks, user->limit, "user %lld", user->uid);
}

void limits_read(struct limits_reader *reader, const pid_t *pids, size_t count,
		 struct limits *limits)
{
	AUTO_VEC user_list users = { 0 };

	read_machine(limits);
	find_cgroups(reader, pids, count);
	vec_for_each(cgroup, &reader->cgroups)
		if (cgroup == reader->cgroups.items || compare_cgroups(cgroup - 1, cgroup) != 0)
			read_cgroup(cgroup, limits);

	double tightest =
		limits->tasks.limit > 0 ? limits->tasks.limit : limits->machine_tasks.limit;

	for (size_t i = 0; i < count; i++) {
		struct rlimits rlimits = rlimits_of(pids[i]);

		read_fds(pids[i], rlimits.fds, &limits->fds);
		if (rlimits.tasks > 0 && rlimits.tasks <= tightest)
			note_user(&users, pids[i], rlimits.tasks);
	}
	read_users(&users, &limits->tasks);
}

void limits_reader_free(struct limits_reader *reader)
{
	forget_cgroups(reader);
	cgroup_mounts_free(&reader->mounts);
}
