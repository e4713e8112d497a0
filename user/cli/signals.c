#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/console.h"

#define STATUS_SIGNALED 128

static volatile sig_atomic_t caught, forward_to, census_asked;
static int caught_fd = -1;

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	caught = true;
	eventfd_write(caught_fd, 1);
	/* A terminal signals the whole process group, so the command has that one already. */
	if (forward_to && info->si_code == SI_USER && info->si_pid != forward_to)
		kill(forward_to, number);
	errno = saved_errno;
}

static void on_census(int number)
{
	(void)number;
	census_asked = true;
}

static void catch_census(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_census, .sa_flags = SA_RESTART },
		  NULL);
}

void signals_catch_early(void)
{
	struct sigaction given;

	/* An exec resets a handler to the default, but keeps a signal ignored. */
	if (sigaction(SIGUSR1, NULL, &given) == 0 && given.sa_handler != SIG_IGN)
		catch_census();
}

void signals_catch(pid_t command)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, hangup;

	forward_to = command;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	catch_census();
	/* nohup ignores it. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
	/* If it were left ignored, the kernel would discard the command's status. */
	signal(SIGCHLD, SIG_DFL);
}

bool signals_caught(void)
{
	return caught;
}

int signals_open_fd(void)
{
	caught_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return caught_fd;
}

bool signals_take_census(void)
{
	if (!census_asked)
		return false;
	census_asked = false;
	return true;
}

void signals_stop_forwarding(void)
{
	forward_to = 0;
}

int child_wait(pid_t pid, struct error *err)
{
	siginfo_t info = { 0 };

	if (waitid(P_PID, pid, &info, WEXITED | WNOWAIT | WNOHANG) == 0 && info.si_pid == 0)
		console_say("the command (pid %d) is still running; waiting for it to exit", pid);
	if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WNOWAIT)) < 0)
		return fail(err, ERROR_CANNOT_PROFILE, "cannot wait for the command: %s.",
			    strerror(errno));
	signals_stop_forwarding();
	waitpid(pid, NULL, 0);
	return info.si_code == CLD_EXITED ? info.si_status : STATUS_SIGNALED + info.si_status;
}
