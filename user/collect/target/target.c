#include "collect/target/target.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/kernel/privileges.h"
#include "collect/kernel/procfs.h"
#include "util/alloc.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static bool has_exited(const struct root *root)
{
	struct pollfd exit_event = { .fd = root->pidfd, .events = POLLIN };

	return poll(&exit_event, 1, 0) > 0;
}

static int fail_no_process(pid_t pid, struct error *err)
{
	return fail(err, ERROR_CANNOT_PROFILE,
		    "no such process: pid %d is not running. Find the server's with ps or pidof.",
		    pid);
}

static int add_root(struct target *target, pid_t pid, struct error *err)
{
	if (vec_find(root, &target->roots, root->pid == pid))
		return 0;

	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0 && errno == ESRCH)
		return fail_no_process(pid, err);
	if (pidfd < 0)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot follow pid %d: %s. perfbpf needs Linux 6.1 or later, and a free "
			"descriptor for each pid.",
			pid, strerror(errno));
	*vec_push(&target->roots) = (struct root){ pid, pidfd };
	return 0;
}

static int add_named_process(struct target *target, pid_t id, struct profile *profile,
			     struct error *err)
{
	pid_t pid = (pid_t)procfs_number(id, "status", "Tgid");

	if (pid <= 0)
		pid = id;
	if (pid == getpid())
		return fail(err, ERROR_CANNOT_PROFILE,
			    "pid %d is perfbpf itself. Name the process to profile.", id);
	if (pid != id)
		profile_note(profile, "%d is a thread; its whole process, %d, was profiled.", id,
			     pid);
	return add_root(target, pid, err);
}

static bool is_program(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static char *find_program(const char *name)
{
	if (strchr(name, '/'))
		return is_program(name) ? xstrdup(name) : NULL;

	AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: DEFAULT_PATH);
	char *rest = folders;

	for (const char *folder; (folder = strsep(&rest, ":"));) {
		char *path = xasprintf("%s/%s", *folder ? folder : ".", name);

		if (is_program(path))
			return path;
		free(path);
	}
	return NULL;
}

/* If perfbpf dies or gives up first, the gate reads end of file and the command never runs. */
static _Noreturn void exec_when_released(const char *program, char **argv, int gate)
{
	/* Before the gate, so that its syscalls are not counted as the command's. */
	int reason = privileges_drop() ? 0 : errno;
	char byte;

	if (read(gate, &byte, 1) == 1) {
		if (!reason) {
			execvp(program, argv);
			reason = errno;
		}
		send(gate, &reason, sizeof(reason), MSG_NOSIGNAL);
	}
	_exit(ERROR_COMMAND_NOT_RUNNABLE);
}

static int hold_command(struct target *target, const struct target_settings *settings,
			struct error *err)
{
	char **argv = settings->command;
	int gate[2];

	target->program = find_program(argv[0]);
	if (!target->program && strchr(argv[0], '/') && !access(argv[0], F_OK))
		return fail(err, ERROR_COMMAND_NOT_RUNNABLE,
			    "cannot run %s: it is not an executable file. Check its mode.",
			    argv[0]);
	if (!target->program)
		return fail(err, ERROR_COMMAND_NOT_FOUND,
			    "cannot run %s: command not found. Give its full path; sudo has a PATH "
			    "of its own.",
			    argv[0]);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail(err, ERROR_CANNOT_PROFILE, "cannot start %s: %s.", argv[0],
			    strerror(errno));

	AUTO_CLOSE int childs_end = gate[1];
	pid_t pid = fork();

	target->gate = gate[0];
	if (pid < 0)
		return fail(err, ERROR_CANNOT_PROFILE, "cannot start %s: %s.", argv[0],
			    strerror(errno));
	if (!pid) {
		close(gate[0]);
		if (settings->command_stdout_to_stderr)
			dup2(STDERR_FILENO, STDOUT_FILENO);
		exec_when_released(target->program, argv, childs_end);
	}
	target->name = xstrdup(basename(argv[0]));
	return add_root(target, pid, err);
}

int target_open(struct target *target, const struct target_settings *settings,
		struct profile *profile, struct error *err)
{
	*target = (struct target){ .gate = -1, .no_children = settings->no_children };
	if (settings->command)
		return hold_command(target, settings, err);
	if (settings->cgroup || settings->container || settings->unit) {
		target->scope = SCOPE_CGROUP;
		return cgroup_target_find(settings, &target->cgroup, err);
	}
	if (settings->all) {
		struct utsname machine = { 0 };

		uname(&machine);
		target->scope = SCOPE_SYSTEM;
		target->name = xstrdup(machine.nodename);
		return 0;
	}
	vec_for_each(pid, &settings->pids)
		if (add_named_process(target, *pid, profile, err))
			return -1;
	target->name = procfs_first_line(target->roots.items[0].pid, "comm");
	return target_check_alive(target, err);
}

int target_check_alive(const struct target *target, struct error *err)
{
	vec_for_each(root, &target->roots)
		if (has_exited(root))
			return fail_no_process(root->pid, err);
	return 0;
}

int target_release(struct target *target, struct error *err)
{
	AUTO_CLOSE int gate = target->gate;
	int reason = 0;

	target->gate = -1;
	if (gate < 0)
		return 0;
	send(gate, "", 1, MSG_NOSIGNAL);
	/* A successful exec closes the other end. */
	if (TEMP_FAILURE_RETRY(read(gate, &reason, sizeof(reason))) <= 0)
		return 0;
	waitpid(target->roots.items[0].pid, NULL, 0);
	return fail(err, ERROR_COMMAND_NOT_RUNNABLE,
		    "cannot run %s: %s. Check its interpreter and its architecture.",
		    target->program, strerror(reason));
}

pid_t target_command_pid(const struct target *target)
{
	return target->program ? target->roots.items[0].pid : 0;
}

bool target_command_exited(const struct target *target)
{
	return target->program && has_exited(&target->roots.items[0]);
}

bool target_cgroup_removed(const struct target *target)
{
	struct stat status;

	return stat(target->cgroup.folder, &status) ? errno == ENOENT
						    : status.st_ino != target->cgroup.id;
}

void target_describe(const struct target *target, struct profile *profile)
{
	static const enum target_kind kinds[] = {
		[SCOPE_PROCESSES] = TARGET_PID,
		[SCOPE_CGROUP] = TARGET_CGROUP,
		[SCOPE_SYSTEM] = TARGET_SYSTEM,
	};

	profile->target.kind = target->program ? TARGET_COMMAND : kinds[target->scope];
	profile->target.cgroup = profile_text(profile, target->cgroup.path ?: "");
	profile->target.name = profile_text(profile, target->name ?: target->cgroup.name ?: "");
	vec_for_each(root, &target->roots)
		*vec_push(&profile->target.pids) = root->pid;
}

void target_close(struct target *target)
{
	release_fd(&target->gate);
	vec_for_each(root, &target->roots) {
		if (target->gate >= 0)
			TEMP_FAILURE_RETRY(waitpid(root->pid, NULL, 0));
		close(root->pidfd);
	}
	vec_free(&target->roots);
	cgroup_target_free(&target->cgroup);
	free(target->name);
	free(target->program);
}
