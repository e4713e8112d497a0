#include "cli/profile/child.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/signals.h"

#define STATUS_SIGNALED 128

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
