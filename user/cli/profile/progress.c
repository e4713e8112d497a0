#include "cli/profile/progress.h"

#include <math.h>
#include <unistd.h>

#include "cli/console.h"

#define BAR_COLUMNS 24
#define ERASE_LINE "\r\033[K"

static bool visible(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return console_is_terminal(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
}

void progress_draw(double elapsed_s, double total_s)
{
	if (!visible())
		return;
	fputs(ERASE_LINE, stderr);
	if (total_s > 0) {
		long filled = lround(BAR_COLUMNS * elapsed_s / total_s);

		fputc('[', stderr);
		for (int column = 0; column < BAR_COLUMNS; column++)
			fputc(column < filled ? '#' : '.', stderr);
		fputs("] ", stderr);
	}
	fprintf(stderr, "%.1f s, Ctrl-C reports now ", elapsed_s);
	fflush(stderr);
}

void progress_erase(void)
{
	if (!visible())
		return;
	fputs(ERASE_LINE, stderr);
	fflush(stderr);
}
