#include "cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/escape.h"
#include "util/parse.h"

static int stdout_failed(struct error *err)
{
	return fail(err, ERROR_USAGE, "cannot write to stdout: %s.", strerror(errno ? errno : EIO));
}

int console_open(struct error *err)
{
	/* A line reaches a script that waits for it in one piece. */
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) >= 0)
			continue;
		if (fd == STDOUT_FILENO)
			return stdout_failed(err);
		if (open("/dev/null", O_RDWR) < 0)
			return fail(err, ERROR_USAGE, "cannot open /dev/null: %s.",
				    strerror(errno));
	}
	return 0;
}

int console_flush(struct error *err)
{
	return fflush(stdout) != 0 || ferror(stdout) ? stdout_failed(err) : 0;
}

void console_survive_write_errors(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

bool console_is_terminal(int fd)
{
	const char *term = getenv("TERM");

	return isatty(fd) && !(term && strcmp(term, "dumb") == 0);
}

static bool wants_colour(void)
{
	const char *no_color = getenv("NO_COLOR");

	return console_is_terminal(STDOUT_FILENO) && !(no_color && *no_color);
}

size_t console_columns(int fd)
{
	struct winsize size;
	uint64_t columns;

	if (parse_integer(getenv("COLUMNS") ?: "", UINT16_MAX, &columns) && columns)
		return columns;
	return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

struct page console_page(FILE *out)
{
	return (struct page){ .out = out,
			      .colour = out == stdout && wants_colour(),
			      .screen = console_columns(fileno(out)) };
}

void console_say(const char *format, ...)
{
	char line[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	fputs("perfbpf: ", stderr);
	print_escaped(stderr, line);
	fputc('\n', stderr);
}

static int print_report(const struct profile *profile, struct render_options options,
			struct error *err)
{
	const char *why_empty = render_why_empty(profile, &options);
	int result;

	if (why_empty)
		console_say("the output is empty. %s", why_empty);
	options.colour = wants_colour();
	options.screen = console_columns(STDOUT_FILENO);
	result = render_profile(stdout, profile, &options, err);
	return console_flush(err) < 0 ? -1 : result;
}

int console_report(const struct profile *profile, struct render_options options,
		   const struct narrowing *narrowing, struct error *err)
{
	AUTO_PROFILE struct profile part = { 0 };

	if (!narrowing->endpoint && !narrowing->slow)
		return print_report(profile, options, err);
	if (narrow_profile(profile, narrowing, &part, err) < 0)
		return -1;
	if (render_can_narrow(&options))
		return print_report(&part, options, err);
	console_say("the %s view is of the whole target: its figures are not kept by request",
		    options.view);
	return print_report(profile, options, err);
}
