#include "collect/kernel/perf_access.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/privileges.h"
#include "collect/kernel/procfs.h"

#define HIGHEST_MAINLINE_LEVEL 2

static const struct perf_refusal paranoid = {
	"kernel.perf_event_paranoid is above 2, where this kernel does not honour CAP_PERFMON",
	"run it with sudo, add CAP_SYS_ADMIN, or " PERF_PARANOID_FIX,
};
static const struct perf_refusal paranoid_and_unprivileged = {
	"perfbpf lacks CAP_PERFMON, and kernel.perf_event_paranoid is above 2",
	"run it with sudo, or add CAP_PERFMON and " PERF_PARANOID_FIX,
};
static const struct perf_refusal unprivileged = {
	"perfbpf lacks CAP_PERFMON",
	"run it with sudo, or add CAP_PERFMON",
};
static const struct perf_refusal forbidden = {
	"a user namespace, seccomp or a security module forbids perf_event_open",
	"allow that syscall, or run it on the host",
};
static const struct perf_refusal absent = {
	"the kernel has no perf_event_open, or seccomp hides it",
	"allow that syscall, or boot a kernel with CONFIG_PERF_EVENTS",
};

int perf_open(struct perf_event_attr attr, pid_t pid, int cpu)
{
	attr.size = sizeof(attr);

	int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int perf_try(pid_t pid, int cpu)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
	};
	AUTO_CLOSE int fd = perf_open(attr, pid, cpu);

	return fd < 0 ? fd : 0;
}

/*
 * Levels above 2 are distributions' patches, and the number alone tells nothing. Debian wants
 * CAP_SYS_ADMIN from 3. Ubuntu wants it from 4, or CAP_PERFMON in later builds. Mainline takes any
 * of them as 2.
 */
bool perf_is_closed_to_users(void)
{
	return file_number("/proc/sys/kernel", "perf_event_paranoid", "") >
		       HIGHEST_MAINLINE_LEVEL &&
	       !privileges_held(CAPABILITY(SYS_ADMIN)) && perf_try(0, -1) == -EACCES;
}

const struct perf_refusal *perf_refusal(void)
{
	int result = perf_try(-1, sched_getcpu());
	bool capable =
		privileges_held(CAPABILITY(PERFMON)) || privileges_held(CAPABILITY(SYS_ADMIN));

	if (result == -ENOSYS)
		return &absent;
	if (result != -EACCES && result != -EPERM)
		return NULL;
	if (perf_is_closed_to_users())
		return capable ? &paranoid : &paranoid_and_unprivileged;
	return capable ? &forbidden : &unprivileged;
}

int perf_fail_if_refused(struct error *err)
{
	const struct perf_refusal *refusal = perf_refusal();

	if (!refusal)
		return 0;
	return fail(err, ERROR_CANNOT_PROFILE, "cannot open perf events: %s. %c%s.", refusal->why,
		    toupper(refusal->fix[0]), refusal->fix + 1);
}
