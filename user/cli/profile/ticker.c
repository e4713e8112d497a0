#include "cli/profile/ticker.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "analyze/analyze.h"
#include "cli/console.h"
#include "profile/file/save.h"
#include "render/reports/reports.h"

#define LINES_PER_TITLES 20

int ticker_open(struct ticker *ticker, double every_s, const struct render_options *render,
		struct error *err)
{
	*ticker = (struct ticker){ .every_s = every_s, .due_s = every_s };
	if (!ticker->every_s)
		return 0;
	ticker->json = render_format(render) == FORMAT_JSON;
	if (!ticker->json && render_is_for_programs(render))
		return fail(err, ERROR_USAGE,
			    "-i prints text or JSON lines, not %s. Save the profile with -o, and "
			    "convert it with perfbpf report.",
			    render->format);
	return 0;
}

double next_tick_s(double elapsed_s, double every_s)
{
	return (floor(elapsed_s / every_s) + 1) * every_s;
}

double ticker_left_s(const struct ticker *ticker, double elapsed_s)
{
	return ticker->every_s ? ticker->due_s - elapsed_s : INFINITY;
}

static void write_line(struct ticker *ticker, const struct interval_line *line)
{
	errno = 0;
	if (ticker->json) {
		shape_write_json_line(stdout, &interval_line_shape, line);
	} else {
		const struct page page = console_page(stdout);

		if (ticker->lines % LINES_PER_TITLES == 0)
			print_interval_titles(&page);
		print_interval_line(&page, line);
	}
	ticker->lines++;
	if (fflush(stdout) != 0 || ferror(stdout))
		ticker->write_errno = errno ? errno : EIO;
}

void ticker_print(struct ticker *ticker, struct collector *collector)
{
	AUTO_PROFILE struct profile interval = { 0 };
	struct error err;

	if (!ticker->every_s || ticker->write_errno)
		return;
	ticker->due_s = next_tick_s(collector_elapsed_s(collector), ticker->every_s);
	if (collector_interval(collector, &interval, &err) == 0) {
		analyze_profile(&interval);

		struct interval_line line = interval_line_of(&interval, ticker->start_s);

		write_line(ticker, &line);
		ticker->start_s += line.seconds;
	} else {
		console_say("%s The next line covers this interval too.", err.text);
	}
}

bool ticker_holds_stdout(const struct ticker *ticker)
{
	return ticker->json || ticker->write_errno;
}

int ticker_check(const struct ticker *ticker, struct error *err)
{
	/* EINTR: the signal that ended the window found a reader that had stopped reading. */
	if (!ticker->write_errno || ticker->write_errno == EPIPE || ticker->write_errno == EINTR)
		return 0;
	return fail(err, ERROR_USAGE, "cannot write to stdout: %s.", strerror(ticker->write_errno));
}
