#include "render/top/layout.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "profile/interval_line.h"
#include "render/text/page.h"
#include "util/alloc.h"
#include "util/escape.h"

#define TITLES_LINE 1
#define BODY_LINE 2
#define LEAST_NAME_COLUMNS 15 /* as long as the kernel lets a name be */
#define MOST_NAME_COLUMNS 40
#define ALL_KEYS_COLUMNS 80

enum column {
	NAME,
	ID,
	UTILIZATION,
	THROUGHPUT,
	DEMAND,
	RESPONSE,
	VERDICT,
	STATES,
	GROUP,
	COLUMNS
};

static const struct {
	const char *title;
	int width;
	bool numeric;
} columns[COLUMNS] = {
	[NAME] = { "process", LEAST_NAME_COLUMNS, false },
	[ID] = { "pid", 7, true },
	[UTILIZATION] = { "U", 5, true },
	[THROUGHPUT] = { "X/s", 9, true },
	[DEMAND] = { "D", 8, true },
	[RESPONSE] = { "R", 8, true },
	[VERDICT] = { "verdict", 10, false },
	[STATES] = { "states", 12, false },
	[GROUP] = { "group", 20, false },
};

/* A narrow screen keeps the first of these. */
static const enum column by_worth[] = { UTILIZATION, VERDICT, THROUGHPUT, RESPONSE,
					DEMAND,	     ID,      STATES,	  GROUP };

static const enum column sorted_column[] = {
	[TOP_BY_UTILIZATION] = UTILIZATION, [TOP_BY_THROUGHPUT] = THROUGHPUT,
	[TOP_BY_DEMAND] = DEMAND,	    [TOP_BY_RESPONSE] = RESPONSE,
	[TOP_BY_WAITING] = STATES,	    [TOP_BY_NAME] = NAME,
};

static const struct {
	enum verdict_kind verdict;
	char mark;
	enum top_style style;
} states[] = {
	{ VERDICT_BUSY, '#', TOP_RUNNING },	   { VERDICT_STARVED, '+', TOP_RUNNABLE },
	{ VERDICT_THROTTLED, 't', TOP_THROTTLED }, { VERDICT_BLOCKED, 'b', TOP_BLOCKED },
	{ VERDICT_IDLE, '.', TOP_PLAIN },
};

/* Where the columns are. One that does not fit has no width. */
struct grid {
	int start[COLUMNS], width[COLUMNS];
};

static void put(struct top_layout *layout, int line, int column, enum top_style style,
		const char *text)
{
	if (line < 0 || line >= layout->lines || column >= layout->columns)
		return;

	char *shown = escaped_clip(text, MAX(escaped_width(text), 3));

	shown[escaped_fit(shown, layout->columns - column)] = '\0';
	*vec_push(&layout->spans) = (struct top_span){ line, column, style, shown };
}

static struct grid grid_of(const struct top_view *view)
{
	struct grid grid = { .width[NAME] = LEAST_NAME_COLUMNS };
	int left = view->columns - LEAST_NAME_COLUMNS;

	for (size_t i = 0; i < ARRAY_LEN(by_worth); i++) {
		enum column column = by_worth[i];

		if (columns[column].width + 1 > left || (column == GROUP && view->groups))
			break;
		grid.width[column] = columns[column].width;
		left -= columns[column].width + 1;
	}
	if (left > 0 && grid.width[GROUP])
		grid.width[GROUP] += left;
	else if (left > 0)
		grid.width[NAME] = MIN(LEAST_NAME_COLUMNS + left, MOST_NAME_COLUMNS);
	for (int i = 1; i < COLUMNS; i++)
		grid.start[i] = grid.start[i - 1] + grid.width[i - 1] + (grid.width[i - 1] > 0);
	return grid;
}

static void put_cell(struct top_layout *layout, const struct grid *grid, int line,
		     enum column column, enum top_style style, const char *text)
{
	if (!grid->width[column])
		return;

	AUTO_FREE char *shown = page_tail(text ? text : "", grid->width[column]);
	int gap = columns[column].numeric ? grid->width[column] - (int)escaped_width(shown) : 0;

	put(layout, line, grid->start[column] + gap, style, shown);
}

static void put_titles(struct top_layout *layout, const struct grid *grid,
		       const struct top_view *view)
{
	static const char *const of_groups[COLUMNS] = { [NAME] = "group", [ID] = "members" };

	for (enum column i = 0; i < COLUMNS; i++) {
		AUTO_FREE char *title =
			xasprintf("%s%s", i == sorted_column[view->order] ? "*" : "",
				  view->groups && of_groups[i] ? of_groups[i] : columns[i].title);

		put_cell(layout, grid, TITLES_LINE, i, TOP_BOLD, title);
	}
}

/* Idle threads are left out, as a pool of them would hide the one that works. */
static void put_bar(struct top_layout *layout, const struct grid *grid, int line,
		    const struct top_row *row, double window_s)
{
	const struct time_split *time = row->time;
	const double parts_s[ARRAY_LEN(states)] = { time->on_cpu_s, time->runnable_s,
						    time->throttled_s, row->blocked_s, INFINITY };
	double whole_s = fmax(parts_s[0] + parts_s[1] + parts_s[2] + parts_s[3], window_s);
	double sum_s = 0;
	int drawn = 0;

	for (size_t i = 0; i < ARRAY_LEN(states); i++) {
		sum_s += parts_s[i];

		int end = (int)lround(fmin(fmax(sum_s / whole_s, 0), 1) * grid->width[STATES]);

		if (end <= drawn)
			continue;

		AUTO_FREE char *marks = xcalloc(end - drawn + 1, 1);

		memset(marks, states[i].mark, end - drawn);
		put(layout, line, grid->start[STATES] + drawn, states[i].style, marks);
		drawn = end;
	}
}

static enum top_style style_of(const struct verdict *verdict)
{
	if (verdict->health >= HEALTH_OVERLOADED)
		return TOP_BLOCKED;
	for (size_t i = 0; i < ARRAY_LEN(states); i++)
		if (verdict->kind == states[i].verdict)
			return states[i].style;
	return TOP_PLAIN;
}

static void put_row(struct top_layout *layout, const struct grid *grid, int line,
		    const struct top_row *row, const struct profile *interval)
{
	const struct process_requests *requests = row->requests;
	const struct figure cells[COLUMNS] = {
		[ID] = row->group ? figure_count(row->group->processes)
				  : figure_id(row->pid, UNKNOWN_COUNT),
		[UTILIZATION] = figure_if(true, row->cpu->utilization, figure_share),
		[THROUGHPUT] = figure_if(requests->seen, requests->per_second, figure_number),
		[DEMAND] = figure_if(requests->seen, requests->demand_ms, figure_ms),
		[RESPONSE] = figure_if(requests->seen, requests->response_ms.mean, figure_ms),
	};

	put_cell(layout, grid, line, NAME, TOP_PLAIN, row->name);
	for (enum column i = ID; i <= RESPONSE; i++)
		put_cell(layout, grid, line, i, TOP_PLAIN, cells[i].text);
	put_cell(layout, grid, line, VERDICT, style_of(row->verdict),
		 verdict_word(interval, row->verdict));
	put_bar(layout, grid, line, row, interval->window.seconds);
	if (row->process)
		put_cell(layout, grid, line, GROUP, TOP_PLAIN, row->process->group);
}

static void put_table(struct top_layout *layout, const struct top_view *view)
{
	const struct grid grid = grid_of(view);
	long shown = MIN(top_body_lines(view), (long)view->rows.len - view->first_shown);

	put_titles(layout, &grid, view);
	for (int i = 0; i < shown; i++)
		put_row(layout, &grid, BODY_LINE + i, &view->rows.items[view->first_shown + i],
			&view->interval);
	if (view->rows.len)
		layout->selected_line = BODY_LINE + (int)(view->selected - view->first_shown);
	else if (*view->filter)
		put(layout, BODY_LINE, 0, TOP_PLAIN, "Nothing matches. Esc clears the filter.");
}

static void put_text(struct top_layout *layout, const struct top_view *view)
{
	long shown = MIN(top_body_lines(view), (long)view->text.len - view->text_line);

	for (int i = 0; i < shown; i++) {
		const char *line = view->text.items[view->text_line + i];

		put(layout, BODY_LINE + i, 0, TOP_PLAIN,
		    line + escaped_fit(line, view->text_column));
	}
}

static char *heading_of(const struct profile *interval)
{
	const struct interval_line all = interval_line_of(interval, 0);

	if (interval->target.kind == TARGET_NONE)
		return xstrdup("perfbpf top   measuring...");

	AUTO_FREE char *lost =
		all.lost ? xasprintf("   %s events lost", figure_count(all.lost).text) : NULL;

	return xasprintf("perfbpf top   %s: %s%s   U %s   X/s %s   over %s",
			 figure_name(interval->target.name).text,
			 health_name(interval, &interval->verdict), lost ? lost : "",
			 figure_if(true, all.cpu.utilization, figure_share).text,
			 figure_if(all.requests.seen, all.requests.per_second, figure_number).text,
			 figure_s(all.seconds).text);
}

static char *keys_of(const struct top_view *view)
{
	if (view->mode == TOP_FILTER)
		return xasprintf("filter: %s_", view->filter);
	if (view->mode != TOP_TABLE)
		return xstrdup("Esc back   arrows scroll");
	if (view->columns < ALL_KEYS_COLUMNS)
		return xasprintf("? help  q quit  Enter profile  e endpoints  /%s",
				 *view->filter ? view->filter : " filter");
	return xasprintf("? help  q quit  Enter profile  e endpoints  g %s  u x d r w n sort  /%s",
			 view->groups ? "processes" : "groups",
			 *view->filter ? view->filter : " filter");
}

struct top_layout top_layout_of(const struct top_view *view)
{
	struct top_layout layout = { view->columns, view->lines, .selected_line = -1 };
	AUTO_FREE char *heading = heading_of(&view->interval);
	AUTO_FREE char *keys = keys_of(view);

	put(&layout, 0, 0, TOP_BOLD, heading);
	if (view->mode != TOP_TABLE && view->mode != TOP_FILTER)
		put_text(&layout, view);
	else
		put_table(&layout, view);
	put(&layout, BODY_LINE + (int)top_body_lines(view), 0, TOP_BOLD, keys);
	return layout;
}

void top_layout_free(struct top_layout *layout)
{
	vec_for_each(span, &layout->spans)
		free(span->text);
	vec_free(&layout->spans);
}
