#include "serve/job/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/clock.h"

#define PREFIX "perfbpf: "
#define OPENED PREFIX "profiling "
#define LIFELINE_FD 3
#define MESSAGES_BYTES 4096

double job_clock_s(void)
{
	return (double)monotonic_ns() / NS_PER_S;
}

/*
 * The kernel kills the child when the pipe's last writer goes. PR_SET_PDEATHSIG would not do: the
 * exec of a file with capabilities clears it.
 */
static bool hold_lifeline(int end)
{
	return dup2(end, LIFELINE_FD) >= 0 && fcntl(LIFELINE_FD, F_SETFD, 0) == 0 &&
	       fcntl(LIFELINE_FD, F_SETOWN, getpid()) == 0 &&
	       fcntl(LIFELINE_FD, F_SETSIG, SIGKILL) == 0 &&
	       fcntl(LIFELINE_FD, F_SETFL, O_ASYNC) == 0;
}

/* The parent may have threads, so all of this is async-signal-safe. */
static _Noreturn void become_job(const struct job *job, char **argv, int input, int lifeline)
{
	static const char failed[] = PREFIX "cannot run /proc/self/exe. Mount /proc.\n";
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setpgid(0, 0); /* Ctrl-C is for the parent */
	if (input == JOB_NO_INPUT)
		input = memfd_create("empty", 0); /* a bare root has no /dev/null */
	else
		lseek(input, 0, SEEK_SET);
	if (dup2(job->messages, STDERR_FILENO) >= 0 && dup2(job->output, STDOUT_FILENO) >= 0 &&
	    dup2(input, STDIN_FILENO) >= 0 && hold_lifeline(lifeline)) {
		closefrom(LIFELINE_FD + 1);
		execv("/proc/self/exe", argv);
	}
	while (write(STDERR_FILENO, failed, sizeof(failed) - 1) < 0 && errno == EINTR)
		;
	_exit(ERROR_CANNOT_PROFILE);
}

int job_start(struct job *job, const string_list *arguments, int input, double seconds,
	      struct error *err)
{
	AUTO_FREE char **argv = xcalloc(arguments->len + 2, sizeof(*argv));
	int ends[2] = { -1, -1 };

	argv[0] = program_invocation_name;
	for (size_t i = 0; i < arguments->len; i++)
		argv[i + 1] = arguments->items[i];
	*job = (struct job){ .open = true,
			     .output = memfd_create("output", MFD_CLOEXEC),
			     .messages = memfd_create("messages", MFD_CLOEXEC),
			     .deadline_s = job_clock_s() + seconds + 2 * JOB_PATIENCE_S };
	if (job->output >= 0 && job->messages >= 0 && pipe2(ends, O_CLOEXEC) == 0) {
		job->pid = fork();
		if (job->pid == 0)
			become_job(job, argv, input, ends[0]);
	}
	job->lifeline = ends[1];
	job->running = job->pid > 0;
	if (!job->running)
		fail(err, ERROR_CANNOT_PROFILE,
		     "cannot start a process for the profile: %m. Raise perfbpf's limits.");
	release_fd(&ends[0]);
	if (job->running)
		return 0;
	job_close(job);
	return -1;
}

void job_kill(const struct job *job)
{
	if (job->running)
		kill(job->pid, SIGKILL);
}

bool job_has_ended(struct job *job)
{
	if (job->running && waitpid(job->pid, &job->status, WNOHANG) != 0)
		job->running = false;
	if (job->running && job_clock_s() > job->deadline_s) {
		job->overdue = true;
		job_kill(job);
	}
	return !job->running;
}

static void read_messages(const struct job *job, char text[MESSAGES_BYTES], bool last)
{
	struct stat file = { 0 };
	ssize_t size;

	if (last)
		fstat(job->messages, &file);
	size = pread(job->messages, text, MESSAGES_BYTES - 1,
		     MAX(file.st_size - (MESSAGES_BYTES - 1), 0));
	text[MAX(size, 0)] = '\0';
}

bool job_window_is_open(const struct job *job)
{
	char text[MESSAGES_BYTES];

	read_messages(job, text, false);
	return strncmp(text, OPENED, strlen(OPENED)) == 0 || strstr(text, "\n" OPENED);
}

void job_end_window(struct job *job)
{
	if (job->running)
		kill(job->pid, SIGTERM);
	job->deadline_s = job_clock_s() + JOB_PATIENCE_S;
}

static const char *last_line(char *text)
{
	const char *last = "";

	for (const char *line; (line = strsep(&text, "\n"));)
		if (*line)
			last = line;
	return strncmp(last, PREFIX, strlen(PREFIX)) == 0 ? last + strlen(PREFIX) : last;
}

bool job_succeeded(const struct job *job, struct error *remark)
{
	char text[MESSAGES_BYTES];

	read_messages(job, text, true);
	if (job->overdue)
		fail(remark, ERROR_CANNOT_PROFILE,
		     "the profile's process was stuck, and was killed. Try again.");
	else if (WIFSIGNALED(job->status))
		fail(remark, ERROR_CANNOT_PROFILE,
		     "the profile's process died of signal %d. Check perfbpf's memory limit.",
		     WTERMSIG(job->status));
	else
		fail(remark, ERROR_CANNOT_PROFILE, "%s", last_line(text));
	return job->status == 0;
}

void job_close(struct job *job)
{
	if (!job->open)
		return;
	job_kill(job);
	if (job->running)
		TEMP_FAILURE_RETRY(waitpid(job->pid, NULL, 0));
	release_fd(&job->output);
	release_fd(&job->messages);
	release_fd(&job->lifeline);
	*job = (struct job){ 0 };
}
