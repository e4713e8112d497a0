/*
 * This runs elfutils' client, debuginfod-find. Its library has no static form, and with curl it
 * brings some thirty others.
 */
#include "binary/debuginfo/server.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/alloc.h"

static atomic_int obstacle; /* the errno with which the client last failed to start */

/* 0 or an errno. */
static int start_client(const char *build_id, int output, pid_t *pid)
{
	char *const argv[] = { "debuginfod-find", "debuginfo", (char *)build_id, NULL };
	/* It complains of every file that no server has, and a bare root has no /dev/null. */
	AUTO_CLOSE int complaints = memfd_create("complaints", MFD_CLOEXEC);
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	int result;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
	result = posix_spawnp(pid, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return result;
}

int debug_file_download(const char *build_id)
{
	const char *urls = secure_getenv("DEBUGINFOD_URLS"); /* not with file capabilities */
	char path[PATH_MAX] = { 0 };			     /* in the client's cache */
	pid_t pid = 0;

	if (!urls || !*urls)
		return -1;

	AUTO_CLOSE int output = memfd_create("path", MFD_CLOEXEC);
	int result = output < 0 ? errno : start_client(build_id, output, &pid);

	if (result) {
		obstacle = result;
		return -1;
	}
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));

	ssize_t size = pread(output, path, sizeof(path) - 1, 0);

	if (size <= 0 || path[size - 1] != '\n')
		return -1;
	path[size - 1] = '\0';
	return open(path, O_RDONLY | O_CLOEXEC);
}

char *debug_file_download_note(void)
{
	if (!obstacle)
		return NULL;
	return xasprintf(
		"DEBUGINFOD_URLS was not used: cannot run debuginfod-find: %s. Install it "
		"(Debian's package debuginfod), or copy the debug files to /usr/lib/debug.",
		strerror(obstacle));
}
