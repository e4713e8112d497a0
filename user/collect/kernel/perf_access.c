#include "collect/kernel/perf_access.h"

#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/privileges.h"
#include "util/alloc.h"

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

static int try_event(pid_t pid, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = true,
		.exclude_kernel = true,
	};
	AUTO_CLOSE int fd =
		(int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : 0;
}

int perf_try_on(unsigned int cpu)
{
	return try_event(-1, (int)cpu);
}

/*
 * Levels above 2 are distributions' patches, and the number alone tells nothing. Debian wants
 * CAP_SYS_ADMIN from 3. Ubuntu wants it from 4, or CAP_PERFMON in later builds. Mainline takes any
 * of them as 2.
 */
bool perf_is_closed_to_users(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
	char level[16];

	return file && fgets(level, sizeof(level), file) &&
	       strtol(level, NULL, 10) > HIGHEST_MAINLINE_LEVEL &&
	       !privileges_held(CAPABILITY(SYS_ADMIN)) && try_event(0, -1) == -EACCES;
}

static const struct perf_refusal *explain(int result)
{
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

const struct perf_refusal *perf_refusal(void)
{
	return explain(perf_try_on((unsigned int)sched_getcpu()));
}

int perf_fail(const struct perf_refusal *refusal, struct error *err)
{
	return fail(err, ERROR_CANNOT_PROFILE, "cannot open perf events: %s. %c%s.", refusal->why,
		    toupper(refusal->fix[0]), refusal->fix + 1);
}
