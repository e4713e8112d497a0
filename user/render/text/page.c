#include "render/text/page.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/unicode.h"

#define MIN_PATH_COLUMNS 16
#define MORE_COLUMNS sizeof(", 100,000 more")

static size_t meant_columns(const struct page *page)
{
	return page->columns ?: PAGE_COLUMNS;
}

size_t page_columns(const struct page *page)
{
	return page->screen ? MIN(meant_columns(page), MAX(page->screen, LEAST_PAGE_COLUMNS))
			    : meant_columns(page);
}

void page_cell(const struct page *page, const char *text, int columns)
{
	size_t width = escaped_width(text), room = (size_t)abs(columns);
	int padding = width < room ? (int)(room - width) : 0;

	fprintf(page->out, "%*s", columns > 0 ? padding : 0, "");
	print_escaped(page->out, text);
	fprintf(page->out, "%*s", columns < 0 ? padding : 0, "");
}

void page_cells(const struct page *page, const int *widths, const char *const *cells)
{
	for (size_t i = 0; cells[i]; i++) {
		if (!widths[i])
			continue;
		fputc(' ', page->out);
		page_cell(page, cells[i], widths[i]);
	}
}

void page_row(const struct page *page, const char *name, int columns, const int *widths,
	      const char *const *cells)
{
	AUTO_FREE char *shown = escaped_clip(name, columns);

	page_cell(page, shown, -columns);
	page_cells(page, widths, cells);
}

char *page_tail(const char *text, size_t columns)
{
	const size_t width = escaped_width(text), dots = strlen("...");

	if (width <= columns)
		return escaped_clip(text, columns);

	const char *tail = text + escaped_fit(text, width + dots - columns);

	while (*tail && escaped_width(tail) + dots > columns)
		unicode_next(&tail);

	AUTO_FREE char *shown = escaped_clip(tail, columns);

	return xasprintf("...%s", shown);
}

static void styled_cell(const struct page *page, const char *text, int columns, const char *style)
{
	bool styled = page->colour && *text;

	if (styled)
		fprintf(page->out, "\033[%sm", style);
	page_cell(page, text, columns);
	if (styled)
		fputs("\033[0m", page->out);
}

void page_label(const struct page *page, const char *label, const char *style)
{
	styled_cell(page, label, -LABEL_COLUMNS, style);
}

/* Breaks at a space, but not between a number and its unit. */
static size_t line_bytes(const char *text, size_t columns)
{
	size_t fit = escaped_fit(text, columns);

	for (size_t at = fit; text[fit] && at > 0; at--)
		if (text[at] == ' ' && text[at - 1] != ' ' &&
		    (text[at + 1] == ' ' || !isdigit((unsigned char)text[at - 1])))
			return at;
	return fit;
}

/* The first line begins in column `first`, which the caller has reached, and others in `indent`. */
static int wrap(const struct page *page, const char *text, size_t first, size_t indent,
		int max_lines)
{
	int lines = 0;

	do {
		size_t columns = page_columns(page) - (lines ? indent : first);
		bool last = ++lines >= max_lines;
		size_t bytes = last ? strlen(text) : line_bytes(text, columns);
		AUTO_FREE char *line = must(strndup(text, bytes));
		AUTO_FREE char *shown = escaped_clip(line, columns);

		fprintf(page->out, "%*s%s\n", lines > 1 ? (int)indent : 0, "", shown);
		text += bytes + strspn(text + bytes, " ");
	} while (*text);
	return lines;
}

/* One more than the widths call for, since each line wastes some room at its end. */
static int lines_on_screen(const struct page *page, int lines)
{
	size_t meant = meant_columns(page) - LABEL_COLUMNS,
	       room = page_columns(page) - LABEL_COLUMNS;

	return room < meant ? (int)howmany(lines * meant, room) + 1 : lines;
}

void page_wrap(const struct page *page, const char *text, size_t first, size_t indent)
{
	wrap(page, text, first, indent, INT_MAX);
}

void page_text(const struct page *page, const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	page_wrap(page, text, 0, 0);
}

int page_styled(const struct page *page, const char *label, const char *style, int max_lines,
		const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	page_label(page, label, style);
	return wrap(page, text, LABEL_COLUMNS, LABEL_COLUMNS, lines_on_screen(page, max_lines));
}

void page_left_out(const struct page *page, size_t count, size_t shown, const char *what)
{
	if (count > shown)
		page_line(page, "", "%zu more%s: --json has them all.", count - shown, what);
}

void list_add(struct list *list, const char *format, ...)
{
	size_t len = strlen(list->text);
	char item[4 * TEXT_COLUMNS];
	va_list args;

	va_start(args, format);
	vsnprintf(item, sizeof(item), format, args);
	va_end(args);
	if (list->left_out || list->shown == ARRAY_LEN(list->ends) ||
	    (list->shown &&
	     escaped_width(list->text) + escaped_width(item) > TEXT_COLUMNS - MORE_COLUMNS)) {
		list->left_out++;
		return;
	}
	snprintf(list->text + len, sizeof(list->text) - len, "%s%s", list->shown ? ", " : "", item);
	list->ends[list->shown++] = strlen(list->text);
}

void page_list(const struct page *page, const char *label, const struct list *list)
{
	AUTO_FREE char *text = xstrdup(list->text);
	size_t shown = list->shown, room = page_columns(page) - LABEL_COLUMNS;

	while (shown > 1 &&
	       escaped_width(text) +
			       (shown < list->shown + list->left_out ? strlen(", 100 more") : 0) >
		       room)
		text[list->ends[--shown - 1]] = '\0';
	if (shown < list->shown + list->left_out)
		page_line(page, label, "%s, %zu more", text, list->shown + list->left_out - shown);
	else if (shown)
		page_line(page, label, "%s", text);
}

bool page_is_machine(const struct page *page)
{
	return page->profile->target.kind == TARGET_SYSTEM;
}

static int64_t inner_pid_of(const struct profile *profile, int64_t pid)
{
	vec_for_each(process, &profile->processes)
		if (process->pid == pid)
			return process->inner_pid;
	return UNKNOWN_COUNT;
}

/* The processes that were named; of a cgroup, the busiest. */
static char *describe_processes(const struct page *page)
{
	const struct profile *profile = page->profile;
	size_t count = profile->target.pids.len;
	int64_t pid = count ? profile->target.pids.items[0] : 0;

	if (page_is_machine(page))
		return xasprintf("%zu processes", profile->processes.len);
	if (profile->target.kind == TARGET_CGROUP) {
		count = profile->processes.len;
		pid = count ? profile->processes.items->pid : 0;
	}
	if (pid <= 0)
		return xstrdup("");

	struct figure ids = figure_id(pid, inner_pid_of(profile, pid));

	if (count == 1)
		return xasprintf("pid %s", ids.text);
	return xasprintf("pid %s%s and %zu more", ids.text, strchr(ids.text, ',') ? "," : "",
			 count - 1);
}

static char *describe_window(const struct profile *profile)
{
	struct figure seconds = figure_s(profile->window.seconds);
	const char *health = health_name(profile, &profile->verdict);

	if (profile->cpu.cores == 0) /* a census has none */
		return xstrdup(seconds.text);
	return xasprintf("%s, %s %s%s%s", seconds.text, figure_number(profile->cpu.cores).text,
			 profile->cpu.cores == 1 ? "core" : "cores", *health ? ": " : "", health);
}

static void print_runtime(const struct page *page, const struct runtime_use *use, size_t room)
{
	struct figure text = figure_format("; %.32s %.32s", figure_name(use->name).text,
					   figure_clip(use->version, MIN_PATH_COLUMNS).text);

	if (escaped_width(text.text) <= room)
		fputs(text.text, page->out);
}

static void print_narrowing(const struct page *page)
{
	const struct narrowed *narrowed = &page->profile->narrowed;
	bool named = *text_or_empty(narrowed->endpoint);

	page_styled(page, "Only", STYLE_WARNING, 3,
		    "%s%s%s: %s of the requests, %s of the CPU time",
		    narrowed->slow ? figure_format("the slowest requests (from %s)",
						   figure_ms(narrowed->from_ms).text)
					     .text
				   : "",
		    narrowed->slow && named ? " of " : "", text_or_empty(narrowed->endpoint),
		    figure_share(narrowed->request_share).text,
		    isnan(narrowed->cpu_share) ? "too little to tell"
					       : figure_share(narrowed->cpu_share).text);
}

void page_heading(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool of_cgroup = profile->target.kind == TARGET_CGROUP;
	bool named = !text_is(profile->target.cgroup, text_or_empty(profile->target.name));
	const char *target = named || !of_cgroup ? text_or_empty(profile->target.name) : "cgroup";
	const char *label = named ? "cgroup " : "";
	AUTO_FREE char *processes = describe_processes(page);
	AUTO_FREE char *window = describe_window(profile);
	size_t columns = page_columns(page), own = strlen(processes) + strlen(" (), ");
	bool two_lines =
		own + strlen(window) + MIN(escaped_width(target), MIN_PATH_COLUMNS / 2) > columns;
	size_t rest = own + (two_lines ? 0 : strlen(window));
	size_t room = MAX(columns - MIN(rest, columns), MIN_PATH_COLUMNS / 2);
	struct figure name = escaped_width(figure_name(target).text) > room
				     ? figure_clip(target, room)
				     : figure_name(target);
	size_t taken = escaped_width(name.text) + rest + strlen(label) + strlen("; ");

	styled_cell(page, name.text, 0, STYLE_BOLD);
	if (of_cgroup && taken + MIN_PATH_COLUMNS <= columns) {
		AUTO_FREE char *path = page_tail(profile->target.cgroup, columns - taken);

		fprintf(page->out, " (%s%s%s%s)", label, path, *processes ? "; " : "", processes);
	} else if (*processes) {
		fprintf(page->out, " (%s)", processes);
	}
	fprintf(page->out, ",%c%s", two_lines ? '\n' : ' ', window);
	if (!of_cgroup && profile->runtimes.len == 1 && !two_lines)
		print_runtime(page, profile->runtimes.items,
			      columns - MIN(escaped_width(name.text) + rest, columns));
	fputc('\n', page->out);
	if (profile->narrowed.seen)
		print_narrowing(page);
}

void page_title(const struct page *page)
{
	page_heading(page);
	fputc('\n', page->out);
}

void page_verdict(const struct page *page, int max_lines, const char *text)
{
	const struct verdict *verdict = &page->profile->verdict;
	const char *health = health_name(page->profile, verdict);
	AUTO_FREE char *kind =
		escaped_clip(enum_name(verdict_kind_names, verdict->kind), LABEL_COLUMNS - 1);
	const char *style = verdict->kind == VERDICT_BUSY || verdict->kind == VERDICT_IDLE
				    ? STYLE_GOOD
				    : STYLE_WARNING;

	for (char *c = kind; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	if (*health && verdict->health != HEALTH_HEALTHY)
		style = verdict->health >= HEALTH_OVERLOADED ? STYLE_BAD : STYLE_WARNING;

	AUTO_FREE char *label =
		xasprintf("%s%s%s.", *kind ? kind : "Verdict", *health ? ", " : "", health);

	styled_cell(page, label, 0, style);
	fputs("  ", page->out);
	wrap(page, text, escaped_width(label) + 2, 2, lines_on_screen(page, max_lines));
}

struct figure page_per_unit(const struct page *page)
{
	return figure_format("per %s", unit_name(page->profile));
}
