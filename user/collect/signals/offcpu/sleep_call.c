#include "collect/signals/offcpu/owners.h"

#include <string.h>
#include <sys/uio.h>

#include "collect/kernel/procfs.h"

static long long sleeps_of(pid_t tid)
{
	return procfs_number(tid, "status", "voluntary_ctxt_switches");
}

bool sleep_call_read(pid_t pid, pid_t tid, struct sleep_call *call)
{
	*call = (struct sleep_call){ .pid = pid, .tid = tid, .sleeps = sleeps_of(tid) };

	/* "running", or the call's number and arguments. Reading it does not stop the thread. */
	AUTO_FREE char *line = procfs_first_line(tid, "syscall");
	char *rest = line;

	if (!line)
		return false;
	call->number = strtol(line, &rest, 10);
	if (rest == line)
		return false;
	for (int i = 0; i < SLEEP_ARGUMENTS; i++)
		call->args[i] = strtoull(rest, &rest, 16);
	return call->sleeps >= 0 && call->sleeps == sleeps_of(tid);
}

bool sleep_call_goes_on(const struct sleep_call *call)
{
	struct sleep_call now;

	return sleep_call_read(call->pid, call->tid, &now) && now.sleeps == call->sleeps;
}

bool sleep_call_peek(const struct sleep_call *call, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(call->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}
