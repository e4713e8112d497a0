#include "render/reports/reports.h"

#include "render/text/page.h"
#include "util/alloc.h"

static const struct {
	const char *title;
	int width;
} columns[] = {
	{ "time", 7 }, { "U", 5 },   { "requests", 9 }, { "X/s", 8 },	{ "D", 8 },	{ "R", 8 },
	{ "p99", 8 },  { "run", 6 }, { "ready", 6 },	{ "quota", 6 }, { "block", 6 },
};

void print_interval_titles(FILE *out)
{
	for (size_t i = 0; i < ARRAY_LEN(columns); i++)
		fprintf(out, "%*s ", columns[i].width, columns[i].title);
	fputs(" health      verdict\n", out);
}

static struct figure hundredths(double value)
{
	return figure_format("%.2f", value);
}

static struct figure mean_threads(const struct interval_line *line, double thread_s)
{
	return figure_if(true, thread_s / line->seconds, hundredths);
}

void print_interval_line(FILE *out, const struct interval_line *line)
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

	for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
		page_cell(&(struct page){ .out = out }, cells[i].text, columns[i].width);
		fputc(' ', out);
	}
	fprintf(out, " %-10s  %s",
		line->verdict.health ? health_names[line->verdict.health] : "unsure",
		verdict_kind_names[line->verdict.kind]);
	if (line->lost)
		fprintf(out, " (%s lost)", figure_count(line->lost).text);
	fputc('\n', out);
}
