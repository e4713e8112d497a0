/* Processes, ranked by CPU time within their containers and units. */
#include "render/views/views.h"

#include <sys/param.h>

#include "profile/members.h"
#include "render/text/figure.h"
#include "util/alloc.h"
#include "util/escape.h"

#define NAME_COLUMNS 30
#define SUMMARY_ROWS 14
#define LEAST_PER_GROUP 2

enum column {
	PID,
	INNER_PID,
	CPU_TIME,
	UTILIZATION,
	THROUGHPUT,
	DEMAND,
	RESPONSE,
	COLUMNS
};

static const struct {
	const char *title;
	int width;
} columns[COLUMNS] = {
	[PID] = { "pid", 7 },	    [INNER_PID] = { "inside", 7 }, [CPU_TIME] = { "CPU time", 9 },
	[UTILIZATION] = { "U", 5 }, [THROUGHPUT] = { "X/s", 8 },   [DEMAND] = { "D", 8 },
	[RESPONSE] = { "R", 8 },
};

struct row {
	struct figure cells[COLUMNS];
};

static void print_row(const struct page *page, const char *name, const struct row *row,
		      const char *verdict)
{
	AUTO_FREE char *shown = escaped_clip(name, NAME_COLUMNS);
	AUTO_FREE char *kind = escaped_clip(verdict, sizeof("throttled") - 1);

	page_cell(page, shown, -NAME_COLUMNS);
	for (int i = 0; i < COLUMNS; i++) {
		fputc(' ', page->out);
		page_cell(page, row->cells[i].text, columns[i].width);
	}
	fprintf(page->out, "  %s\n", *kind ? kind : "-");
}

static void print_titles(const struct page *page)
{
	struct row row;

	for (int i = 0; i < COLUMNS; i++)
		row.cells[i] = figure_name(columns[i].title);
	print_row(page, page->profile->groups.len ? "group, and its processes" : "process", &row,
		  "verdict");
}

static struct row row_of(const struct cpu_use *cpu, const struct process_requests *requests)
{
	struct row row = { .cells = {
				   [CPU_TIME] = figure_s(cpu->seconds),
				   [UTILIZATION] = figure_share(cpu->utilization),
				   [THROUGHPUT] = { "-" },
				   [DEMAND] = { "-" },
				   [RESPONSE] = { "-" },
			   } };

	if (requests->seen) {
		row.cells[THROUGHPUT] = figure_number(requests->per_second);
		row.cells[DEMAND] = figure_ms(requests->demand_ms);
		row.cells[RESPONSE] = figure_ms(requests->response_ms.mean);
	}
	return row;
}

static void print_process(const struct page *page, const struct process *process)
{
	struct row row = row_of(&process->cpu, &process->requests);
	AUTO_FREE char *name = xasprintf("%s%s", page->profile->groups.len ? "  " : "",
					 figure_name(process->name).text);

	row.cells[PID] = figure_id(process->pid, UNKNOWN_COUNT);
	if (process->inner_pid > 0)
		row.cells[INNER_PID] = figure_id(process->inner_pid, UNKNOWN_COUNT);
	print_row(page, name, &row, enum_name(verdict_kind_names, process->verdict.kind));
}

static void print_group(const struct page *page, const struct group *group)
{
	struct row row = row_of(&group->cpu, &group->requests);
	AUTO_FREE char *count = xasprintf(" (%s)", figure_count(group->processes).text);
	AUTO_FREE char *tail = page_tail(group->name, NAME_COLUMNS - escaped_width(count));
	AUTO_FREE char *name = xasprintf("%s%s", tail, count);

	print_row(page, name, &row, enum_name(verdict_kind_names, group->verdict.kind));
}

static bool is_idle(const struct verdict *verdict)
{
	return verdict->kind == VERDICT_IDLE;
}

/* Up to `max`, and of the idle ones only a group's first. Returns how many. */
static size_t print_active(const struct page *page, struct member_run run, size_t max)
{
	size_t shown = 0;

	for (size_t i = 0; i < run.len && shown < max; i++) {
		if (is_idle(&run.items[i]->verdict))
			continue;
		print_process(page, run.items[i]);
		shown++;
	}
	if (shown || !run.len)
		return shown;
	print_process(page, run.items[0]);
	return 1;
}

/* The groups that are idle, or those that are not, as far as `rows` reach. */
static void print_top_groups(const struct page *page, const struct members *members, bool idle,
			     size_t *rows, size_t *processes)
{
	size_t left = 0;

	vec_for_each(group, &page->profile->groups)
		left += is_idle(&group->verdict) == idle;
	vec_for_each(group, &page->profile->groups) {
		if (is_idle(&group->verdict) != idle || *rows < LEAST_PER_GROUP)
			continue;

		size_t share = MAX(*rows / MAX(left, 1), LEAST_PER_GROUP);

		print_group(page, group);

		size_t shown = print_active(page, members_in(members, group), share - 1);

		*rows -= 1 + shown;
		*processes += shown;
		left--;
	}
}

void summary_ranking(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct members members = members_of(profile);
	size_t rows = SUMMARY_ROWS, shown = 0;

	print_titles(page);
	/* A blocked group may use less CPU than an idle one, and must not lose its place to it. */
	print_top_groups(page, &members, false, &rows, &shown);
	print_top_groups(page, &members, true, &rows, &shown);
	if (shown < profile->processes.len)
		fprintf(page->out, "Processes not shown: %zu. Groups in all: %zu.\n",
			profile->processes.len - shown, profile->groups.len);
	fputc('\n', page->out);
	vec_free(&members.rows);
}

void view_processes(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct members members = members_of(profile);
	AUTO_FREE bool *listed = xcalloc(profile->processes.len + 1, sizeof(*listed));

	page_title(page);
	print_titles(page);
	vec_for_each(group, &profile->groups) {
		struct member_run run = members_in(&members, group);

		print_group(page, group);
		for (size_t i = 0; i < run.len && !listed[run.items[i] - profile->processes.items];
		     i++) {
			print_process(page, run.items[i]);
			listed[run.items[i] - profile->processes.items] = true;
		}
	}
	for (size_t i = 0; i < profile->processes.len; i++)
		if (!listed[i])
			print_process(page, &profile->processes.items[i]);
	fputs("\nU is of the cores that the row may use; X is requests a second, D the CPU time of "
	      "one,\nand R its mean response time.\n",
	      page->out);
	summary_remarks(page);
	vec_free(&members.rows);
}
