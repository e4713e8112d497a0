#include "render/reports/reports.h"

#include <string.h>
#include <sys/param.h>

#include "render/text/page.h"
#include "util/alloc.h"

#define WORDS_COLUMNS 22 /* of the health and the verdict */

/* A narrow screen leaves out those of the least worth. */
static const struct {
	const char *title;
	int width, worth;
} columns[] = {
	{ "time", 7, 9 },  { "U", 5, 9 },     { "requests", 9, 0 }, { "X/s", 8, 9 },
	{ "D", 8, 4 },	   { "R", 8, 9 },     { "p99", 8, 5 },	    { "run", 6, 1 },
	{ "ready", 6, 3 }, { "quota", 6, 2 }, { "block", 6, 3 },
};

static size_t line_columns(int least_worth)
{
	size_t total = WORDS_COLUMNS;

	for (size_t i = 0; i < ARRAY_LEN(columns); i++)
		total += columns[i].worth >= least_worth ? columns[i].width + 1 : 0;
	return total;
}

/* Returns the columns that the line has left after its words. */
static size_t print_cells(const struct page *page, const struct figure *cells)
{
	size_t room = page->screen ? MAX(page->screen, LEAST_PAGE_COLUMNS) : SIZE_MAX;
	int least_worth = 0;

	while (line_columns(least_worth) > room)
		least_worth++;
	for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
		if (columns[i].worth < least_worth)
			continue;
		page_cell(page, cells[i].text, columns[i].width);
		fputc(' ', page->out);
	}
	return room - line_columns(least_worth);
}

void print_interval_titles(const struct page *page)
{
	struct figure titles[ARRAY_LEN(columns)];

	for (size_t i = 0; i < ARRAY_LEN(columns); i++)
		titles[i] = figure_name(columns[i].title);
	print_cells(page, titles);
	fputs(" health      verdict\n", page->out);
}

static struct figure hundredths(double value)
{
	return figure_format("%.2f", value);
}

static struct figure mean_threads(const struct interval_line *line, double thread_s)
{
	return figure_if(true, thread_s / line->seconds, hundredths);
}

void print_interval_line(const struct page *page, const struct interval_line *line)
{
	const struct process_requests *requests = &line->requests;
	const struct figure cells[ARRAY_LEN(columns)] = {
		hundredths(line->start_s + line->seconds),
		figure_if(true, line->cpu.utilization, figure_share),
		figure_count(requests->seen ? requests->count : 0),
		figure_if(requests->seen, requests->per_second, figure_number),
		figure_if(requests->seen, requests->demand_ms, figure_ms),
		figure_if(requests->seen, requests->response_ms.mean, figure_ms),
		figure_if(requests->seen, requests->response_ms.p99, figure_ms),
		mean_threads(line, line->time.on_cpu_s),
		mean_threads(line, line->time.runnable_s),
		mean_threads(line, line->time.throttled_s),
		mean_threads(line, line->time.blocked_s),
	};
	struct figure lost = figure_format(" (%s lost)", figure_count(line->lost).text);
	size_t left = print_cells(page, cells);

	fprintf(page->out, " %-10s  %s",
		line->verdict.health ? health_names[line->verdict.health] : "unsure",
		verdict_kind_names[line->verdict.kind]);
	if (line->lost)
		fprintf(page->out, "%s%s", strlen(lost.text) > left ? "\n" : "", lost.text);
	fputc('\n', page->out);
}
