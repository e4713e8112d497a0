#include "cli/top/screen.h"

#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/top/keys.h"
#include "render/top/layout.h"
#include "util/alloc.h"

/* The second screen, no cursor and no wrapping; and back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[m\033[?7h\033[?25h\033[?1049l"
#define PLAIN "\033[m"
#define REVERSE "\033[7m"
#define ERASE_LINE "\033[2K"
#define MOVE "\033[%d;%dH"

/* For a serial line, which knows no size. */
#define DEFAULT_COLUMNS 80
#define DEFAULT_LINES 24

static const char *const styles[TOP_STYLES] = {
	[TOP_PLAIN] = "",
	[TOP_BOLD] = "\033[1m",
	[TOP_RUNNING] = "\033[32m",
	[TOP_RUNNABLE] = "\033[33m",
	[TOP_THROTTLED] = "\033[35m",
	[TOP_BLOCKED] = "\033[31m",
};

struct screen {
	struct termios first_modes;
	bool colour;
	string_list shown; /* what drew each line, so that only changed ones are sent again */
};

static volatile sig_atomic_t stop_asked, disturbed;

static void on_signal(int number)
{
	if (number == SIGTSTP)
		stop_asked = true;
	disturbed = true;
}

/* A shell without job control leaves SIGTSTP ignored. */
static void set_handler(int number, void (*handler)(int))
{
	if (signal(number, handler) == SIG_IGN && number == SIGTSTP)
		signal(number, SIG_IGN);
}

static int enter(struct screen *screen)
{
	struct termios modes = screen->first_modes;

	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ECHONL);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	if (tcsetattr(STDIN_FILENO, TCSADRAIN, &modes))
		return -1;
	dprintf(STDOUT_FILENO, ENTER);
	set_handler(SIGTSTP, on_signal);
	return 0;
}

static void leave(struct screen *screen)
{
	/* On a terminal with only one screen, the prompt follows below. */
	dprintf(STDOUT_FILENO, MOVE ERASE_LINE LEAVE, (int)screen->shown.len, 1);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &screen->first_modes);
	set_handler(SIGTSTP, SIG_DFL);
	strings_free(&screen->shown);
}

int top_screen_check(struct error *err)
{
	if (isatty(STDIN_FILENO) && console_is_terminal(STDOUT_FILENO))
		return 0;
	return fail(err, ERROR_USAGE,
		    "top needs a terminal on stdin and stdout. For lines that can be piped, use "
		    "perfbpf -a -i 1.");
}

struct screen *top_screen_open(struct error *err)
{
	struct screen *screen = xcalloc(1, sizeof(*screen));

	screen->colour = console_page(stdout).colour;
	set_handler(SIGWINCH, on_signal);
	set_handler(SIGCONT, on_signal);
	if (tcgetattr(STDIN_FILENO, &screen->first_modes) == 0 && enter(screen) == 0)
		return screen;
	fail(err, ERROR_USAGE, "cannot set the terminal's modes: %m. Run top in the foreground.");
	free(screen);
	return NULL;
}

static char *line_of(const struct top_layout *layout, int line, bool colour)
{
	bool selected = line == layout->selected_line;
	char *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	fprintf(out, MOVE PLAIN ERASE_LINE, line + 1, 1);
	if (selected)
		fprintf(out, REVERSE "%*s", layout->columns, "");
	vec_for_each(span, &layout->spans) {
		if (span->line != line)
			continue;
		fprintf(out, MOVE, line + 1, span->column + 1);
		if (!selected && (span->style == TOP_BOLD || (colour && span->style != TOP_PLAIN)))
			fprintf(out, "%s%s" PLAIN, styles[span->style], span->text);
		else
			fputs(span->text, out);
	}
	fclose(out);
	return must(text);
}

void top_screen_draw(struct screen *screen, struct top_view *view)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	top_resize(view, size.ws_col ?: DEFAULT_COLUMNS, size.ws_row ?: DEFAULT_LINES);

	struct top_layout layout = top_layout_of(view);

	if (screen->shown.len != (size_t)layout.lines)
		strings_free(&screen->shown);
	for (int line = 0; line < layout.lines; line++) {
		char *text = line_of(&layout, line, screen->colour);

		if ((size_t)line == screen->shown.len)
			*vec_push(&screen->shown) = xstrdup("");
		if (strcmp(text, screen->shown.items[line]) != 0)
			dprintf(STDOUT_FILENO, "%s", text);
		free(screen->shown.items[line]);
		screen->shown.items[line] = text;
	}
	top_layout_free(&layout);
}

int top_screen_key(struct screen *screen)
{
	if (!disturbed)
		return top_keys_next();
	disturbed = false;
	if (stop_asked) {
		stop_asked = false;
		leave(screen);
		raise(SIGTSTP);
		enter(screen);
	}
	strings_free(&screen->shown);
	return TOP_KEY_OTHER;
}

void top_screen_close(struct screen *screen)
{
	leave(screen);
	free(screen);
}
