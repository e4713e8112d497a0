#include "serve/job/arguments.h"

#include <string.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"

void arguments_add_settings(const struct collect_options *options, string_list *arguments)
{
	arguments_add(arguments, "--frequency=%u", options->cpu.sample_hz);
	if (options->requests.marker)
		arguments_add(arguments, "--request=%s", options->requests.marker);
	if (options->requests.endpoints != ENDPOINTS_AUTO)
		arguments_add(arguments, "--endpoints=%s",
			      endpoints_mode_names[options->requests.endpoints]);
	if (options->requests.tls)
		arguments_add(arguments, "--tls");
	if (options->memory_limit_bytes)
		arguments_add(arguments, "--memory-limit=%lld",
			      (long long)options->memory_limit_bytes);
}

/* -1 if the process has exited. A main thread can be a zombie while the others run. */
static pid_t parent_of(pid_t pid)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d", pid);
	AUTO_FREE char *zombie = file_line(folder, "status", "State:\tZ");

	if (pid <= 0 || (zombie && procfs_number(pid, "status", "Threads") <= 1))
		return -1;
	return (pid_t)procfs_number(pid, "status", "PPid");
}

/* Children come with their parent. Naming one that then exits would fail the profile. */
int arguments_add_pids(const pid_list *pids, bool no_children, string_list *arguments,
		       struct error *err)
{
	size_t named = 0;

	for (size_t i = 0; i < pids->len && named < MAX_TARGET_PIDS; i++) {
		pid_t parent = parent_of(pids->items[i]);

		if (parent < 0 ||
		    (!no_children && parent > 0 && vec_find(listed, pids, *listed == parent)))
			continue;
		arguments_add(arguments, "--pid=%d", pids->items[i]);
		named++;
	}
	if (no_children)
		arguments_add(arguments, "--no-children");
	if (!named)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "nothing to profile: the processes have exited.");
	return 0;
}

int arguments_add_target(const struct target_settings *target, const pid_list *members,
			 string_list *arguments, struct error *err)
{
	if (target->cgroup)
		arguments_add(arguments, "--cgroup=%s", target->cgroup);
	else if (target->container)
		arguments_add(arguments, "--container=%s", target->container);
	else if (target->unit)
		arguments_add(arguments, "--unit=%s", target->unit);
	else if (target->all)
		arguments_add(arguments, "--all");
	else
		return arguments_add_pids(members->len ? members : &target->pids,
					  target->no_children, arguments, err);
	return 0;
}
