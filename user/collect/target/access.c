#include "collect/target/access.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/privileges.h"
#include "collect/kernel/procfs.h"

/* Hidden addresses read as 0, and so do those of the per-CPU data that can come first. */
bool access_to_kernel_symbols(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");

	for_each_line(line, file)
		if (strstr(line, " T "))
			return strtoull(line, NULL, 16) != 0;
	return false;
}

/* With hidepid, /proc says that a living process does not exist. */
static bool is_denied(pid_t pid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
	AUTO_FREE char *folder = xasprintf("/proc/%d", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 &&
	       (errno == EACCES || errno == EPERM || (access(folder, F_OK) && getpgid(pid) >= 0));
}

struct access_denials access_check(const struct thread_table *threads)
{
	struct access_denials denials = { 0 };

	if (privileges_held(CAPABILITY(SYS_PTRACE)))
		return denials;
	thread_table_for_each(member, threads) {
		if (member->pid <= 0)
			continue;
		if (is_denied(member->pid, "maps"))
			denials.mappings++;
		else if (is_denied(member->pid, "root"))
			denials.roots++;
	}
	return denials;
}

void access_report(const struct access_denials *denials, struct profile *profile)
{
	if (vec_find(frame, &profile->frames,
		     frame->module && !strcmp(frame->module, "[kernel]")) &&
	    !access_to_kernel_symbols())
		profile_note(profile, "Kernel functions have no names: /proc/kallsyms needs %s.",
			     privileges_held(CAPABILITY(SYSLOG)) ? "kernel.kptr_restrict below 2"
								 : "CAP_SYSLOG");
	if (denials->mappings)
		profile_note(
			profile,
			"In %ld of the target's processes, all frames are raw [jit], the heap and "
			"pauses are not seen, and shared memory is estimated: " NO_MAPPINGS ".",
			(long)denials->mappings);
}
