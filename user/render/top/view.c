#include "render/top/view.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "render/text/page.h"
#include "util/alloc.h"
#include "util/unicode.h"

#define FRAME_LINES 3
#define SIDEWAYS_COLUMNS 20

static const char order_keys[] = "uxdrwn"; /* as in enum top_order */

static const char help[] = "u x d r     sort by U, X, D or R\n"
			   "w n         sort by the time held up, or by name\n"
			   "/           filter by name, pid, group, health or verdict;\n"
			   "            Esc clears it\n"
			   "g Tab       switch between processes and groups\n"
			   "e           the routes, statements and commands of all rows\n"
			   "Up Down     move; also k, j, PgUp, PgDn, Home and End\n"
			   "Enter       profile this one: endpoints, functions and waits\n"
			   "Esc         cancel, or go back\n"
			   "q           go back, or quit\n"
			   "\n"
			   "U           CPU use, of the cores that the row may use\n"
			   "X/s         requests a second\n"
			   "D           CPU time for each request\n"
			   "R           mean response time\n"
			   "verdict     if healthy, where the time goes.\n"
			   "            Hung and overloaded rows lead.\n"
			   "states      # running   + waiting for a CPU   t out of quota\n"
			   "            b blocked   . idle\n"
			   "            A full bar is one thread's time, or more.\n";

static long clamp(long value, long least, long most)
{
	return MAX(MIN(value, most), least);
}

long top_body_lines(const struct top_view *view)
{
	return MAX(view->lines - FRAME_LINES, 1);
}

const struct top_row *top_selected(const struct top_view *view)
{
	return view->rows.len ? &view->rows.items[view->selected] : NULL;
}

static void keep_in_sight(struct top_view *view)
{
	long body = top_body_lines(view), rows = (long)view->rows.len;

	view->selected = clamp(view->selected, 0, rows - 1);
	view->first_shown = clamp(view->first_shown, view->selected - body + 1, view->selected);
	view->first_shown = clamp(view->first_shown, 0, rows - body);
	view->text_line = clamp(view->text_line, 0, (long)view->text.len - body);
	view->text_column = clamp(view->text_column, 0, PAGE_COLUMNS - view->columns);
}

static double rank_of(const struct top_row *row, enum top_order order)
{
	const struct process_requests *requests = row->requests;
	const struct time_split *time = row->time;
	const double ranks[] = {
		[TOP_BY_UTILIZATION] = row->cpu->utilization,
		[TOP_BY_THROUGHPUT] = requests->seen ? requests->per_second : NAN,
		[TOP_BY_DEMAND] = requests->seen ? requests->demand_ms : NAN,
		[TOP_BY_RESPONSE] = requests->seen ? requests->response_ms.mean : NAN,
		[TOP_BY_WAITING] = time->runnable_s + time->throttled_s + row->blocked_s,
		[TOP_BY_NAME] = 0,
	};

	return isnan(ranks[order]) ? -1 : ranks[order];
}

/* A hung server uses no CPU, and would sink out of sight. */
static int urgency_of(const struct top_row *row)
{
	return row->verdict->health >= HEALTH_OVERLOADED ? (int)row->verdict->health : 0;
}

COMPARISON(by_rank, struct top_row,
	   DESCENDING(urgency_of(a), urgency_of(b)) ?: DESCENDING(a->rank, b->rank) ?: strcmp(a->name, b->name) ?: ASCENDING(a->pid, b->pid))

static bool matches(const struct top_row *row, const char *filter)
{
	AUTO_FREE char *pid = row->pid ? xasprintf("%" PRId64, row->pid) : NULL;
	const char *const texts[] = { row->name, pid, verdict_kind_names[row->verdict->kind],
				      health_names[row->verdict->health],
				      row->process ? row->process->group : NULL };

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		if (texts[i] && strcasestr(texts[i], filter))
			return true;
	return false;
}

static void offer(struct top_view *view, struct top_row row)
{
	row.name = row.name ? row.name : "";
	row.blocked_s = row.verdict->kind == VERDICT_IDLE ? 0 : row.time->blocked_s;
	row.rank = rank_of(&row, view->order);
	if (matches(&row, view->filter))
		*vec_push(&view->rows) = row;
}

static void list_rows(struct top_view *view)
{
	view->rows.len = 0;
	if (view->groups)
		vec_for_each(group, &view->interval.groups)
			offer(view, (struct top_row){ NULL, group, group->name, 0, &group->cpu,
						      &group->requests, &group->time,
						      .verdict = &group->verdict });
	else
		vec_for_each(process, &view->interval.processes)
			offer(view,
			      (struct top_row){ process, NULL, process->name, process->pid,
						&process->cpu, &process->requests, &process->time,
						.verdict = &process->verdict });
	vec_sort(&view->rows, by_rank);
}

static void list_from_top(struct top_view *view)
{
	list_rows(view);
	view->selected = 0;
	view->follows = false;
}

static void select_like(struct top_view *view, const struct top_row *earlier)
{
	vec_for_each(row, &view->rows)
		if (row->pid == earlier->pid && (row->pid || text_is(row->name, earlier->name)))
			view->selected = row - view->rows.items;
}

void top_show_interval(struct top_view *view, struct profile *interval)
{
	const struct top_row *selected = view->follows ? top_selected(view) : NULL;
	const struct top_row followed = selected ? *selected : (struct top_row){ 0 };
	struct profile earlier = view->interval;

	view->interval = *interval;
	*interval = (struct profile){ 0 };
	list_rows(view);
	if (followed.name)
		select_like(view, &followed);
	profile_free(&earlier);
	keep_in_sight(view);
}

void top_show_text(struct top_view *view, const char *text)
{
	strings_free(&view->text);
	view->text_line = view->text_column = 0;
	while (*text) {
		size_t length = strcspn(text, "\n");

		*vec_push(&view->text) = must(strndup(text, length));
		text += length + (text[length] == '\n');
	}
}

void top_resize(struct top_view *view, int columns, int lines)
{
	view->columns = columns;
	view->lines = lines;
	keep_in_sight(view);
}

static long step_of(const struct top_view *view, int key, size_t all)
{
	const struct {
		int key, other_key;
		long step;
	} moves[] = {
		{ TOP_KEY_DOWN, 'j', 1 },
		{ TOP_KEY_UP, 'k', -1 },
		{ TOP_KEY_PAGE_DOWN, ' ', top_body_lines(view) },
		{ TOP_KEY_PAGE_UP, 'b', -top_body_lines(view) },
		{ TOP_KEY_END, '>', (long)all },
		{ TOP_KEY_HOME, '<', -(long)all },
	};

	for (size_t i = 0; i < ARRAY_LEN(moves); i++)
		if (key == moves[i].key || key == moves[i].other_key)
			return moves[i].step;
	return 0;
}

static enum top_action press_in_table(struct top_view *view, int key)
{
	const char *order = key > 0 && key < TOP_KEY_UP ? strchr(order_keys, key) : NULL;
	long step = step_of(view, key, view->rows.len);

	if (key == 'q')
		return TOP_QUIT;
	if (key == '\n' && view->rows.len) {
		view->mode = TOP_DETAIL;
		view->follows = true;
		return TOP_OPEN_DETAIL;
	}
	if (step) {
		view->selected += step;
		view->follows = true;
	} else if (order) {
		view->order = (enum top_order)(order - order_keys);
		list_from_top(view);
	} else if (key == 'g' || key == '\t') {
		view->groups = !view->groups;
		list_from_top(view);
	} else if (key == '/' || key == TOP_KEY_ESCAPE) {
		view->mode = key == '/' ? TOP_FILTER : TOP_TABLE;
		*view->filter = '\0';
		list_from_top(view);
	} else if (key == 'e') {
		view->mode = TOP_ENDPOINTS;
		top_show_text(view, "");
	} else if (key == '?' || key == 'h') {
		view->mode = TOP_HELP;
		top_show_text(view, help);
	}
	return TOP_REDRAW;
}

static void press_in_filter(struct top_view *view, int key)
{
	size_t length = strlen(view->filter);

	if (key == '\n' || key == TOP_KEY_ESCAPE)
		view->mode = TOP_TABLE;
	if (key == TOP_KEY_ESCAPE)
		*view->filter = '\0';
	else if (key == TOP_KEY_ERASE)
		unicode_truncate(view->filter, length ? length - 1 : 0);
	else if (key >= ' ' && key < TOP_KEY_UP)
		snprintf(view->filter + length, sizeof(view->filter) - length, "%c", key);
	list_from_top(view);
}

static enum top_action press_in_text(struct top_view *view, int key)
{
	bool in_detail = view->mode == TOP_DETAIL;

	if (key == 'q' || key == TOP_KEY_ESCAPE) {
		view->mode = TOP_TABLE;
		return in_detail ? TOP_CLOSE_DETAIL : TOP_REDRAW;
	}
	view->text_line += step_of(view, key, view->text.len);
	if (key == TOP_KEY_LEFT || key == TOP_KEY_RIGHT)
		view->text_column += key == TOP_KEY_LEFT ? -SIDEWAYS_COLUMNS : SIDEWAYS_COLUMNS;
	return TOP_REDRAW;
}

enum top_action top_press(struct top_view *view, int key)
{
	enum top_action action = TOP_REDRAW;

	if (view->mode == TOP_TABLE)
		action = press_in_table(view, key);
	else if (view->mode == TOP_FILTER)
		press_in_filter(view, key);
	else
		action = press_in_text(view, key);
	keep_in_sight(view);
	return action;
}

void top_view_free(struct top_view *view)
{
	strings_free(&view->text);
	vec_free(&view->rows);
	profile_free(&view->interval);
}
