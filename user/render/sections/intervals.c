/* The window from its start to its end: load, response time and CPU, with each stall in its place.
 */
#include "render/sections/sections.h"

#include <math.h>
#include <sys/param.h>

#include "render/text/stalls.h"

#define MOST_ROWS 30
#define MOST_STALLS 20 /* the longest */
#define STALL_AT 11
#define WIDEST_BAR 20

/* Of one or more intervals. */
struct row {
	double start_s, seconds;
	double count, total_ms, p99_ms;
	struct time_split time;
};

static struct row sum_of(const struct interval *first, size_t count)
{
	struct row row = { .start_s = first->start_s, .p99_ms = NAN };

	for (const struct interval *each = first; each < first + count; each++) {
		const struct process_requests *requests = &each->requests;

		row.seconds += each->seconds;
		time_split_add(&row.time, &each->time);
		if (!requests->seen)
			continue;
		row.count += count_value(requests->count);
		row.total_ms += count_value(requests->count) * requests->response_ms.mean;
		row.p99_ms = fmax(row.p99_ms, requests->response_ms.p99);
	}
	return row;
}

static struct figure hundredths(double value)
{
	return figure_format("%.2f", value);
}

/* Returns the columns that are left. */
static int print_cells(const struct page *page, const char *const *cells)
{
	static const int serving[] = { 8, 8, 8, 8, 6, 6, 7 }, others[] = { 8, 0, 0, 0, 6, 6, 7 };
	const int *widths = page->profile->requests.seen ? serving : others;
	int left = (int)page_columns(page);

	page_cells(page, widths, cells);
	for (size_t i = 0; cells[i]; i++)
		left -= widths[i] ? widths[i] + 1 : 0;
	return left;
}

static void print_row(const struct page *page, const struct row *row)
{
	double cores = row->time.on_cpu_s / row->seconds;
	double waiting_s = row->time.runnable_s + fmax(row->time.throttled_s, 0);
	int left = print_cells(
		page, CELLS(figure_format("%.1f s", row->start_s).text,
			    figure_if(true, row->count / row->seconds, figure_number).text,
			    figure_if(row->count > 0, row->total_ms / row->count, figure_ms).text,
			    figure_if(row->count > 0, row->p99_ms, figure_ms).text,
			    figure_if(true, cores, hundredths).text,
			    figure_if(true, waiting_s / row->seconds, hundredths).text,
			    figure_if(true, row->time.blocked_s / row->seconds, hundredths).text));
	double used = fmin(fmax(cores / page->profile->cpu.cores, 0), 1);
	long filled = lround(used * MIN(left - 2, WIDEST_BAR));

	for (long i = 0; i < filled; i++)
		fputs(i ? "█" : "  █", page->out);
	fputc('\n', page->out);
}

COMPARISON(earliest_first, struct stall, ASCENDING(a->at_s, b->at_s))

static void print_stall(const struct page *page, const struct stall *stall)
{
	page_cell(page, "", STALL_AT);
	page_wrap(page,
		  figure_format("stall at %.2f s for %s%s, %s held up: %s", stall->at_s,
				stall->open ? "over " : "", figure_ms(stall->ms).text,
				figure_count(stall->requests).text,
				label_of_stall(page->profile, stall).text)
			  .text,
		  STALL_AT, STALL_AT + 2);
}

static void print_key(const struct page *page, size_t each_row)
{
	fputc('\n', page->out);
	if (page->profile->requests.seen)
		page_text(page, "X is %ss a second, and R their mean response time.%s",
			  unit_name(page->profile),
			  each_row > 1 ? " p99 is that of the row's worst interval." : "");
	page_text(page, "On average, `cores` threads ran, `queued` waited for a CPU, and `blocked` "
			"were held up.");
}

void section_intervals(const struct page *page)
{
	const struct profile *profile = page->profile;
	size_t count = profile->intervals.len, each_row = howmany(count, MOST_ROWS), next = 0;
	AUTO_VEC VEC(struct stall) stalls = { 0 };

	for (size_t i = 0; i < MIN(profile->stalls.len, MOST_STALLS); i++)
		*vec_push(&stalls) = profile->stalls.items[i];
	vec_sort(&stalls, earliest_first);
	print_cells(page, CELLS("from", "X/s", "R", "p99", "cores", "queued", "blocked"));
	fputc('\n', page->out);
	for (size_t first = 0; first < count; first += each_row) {
		struct row row =
			sum_of(&profile->intervals.items[first], MIN(each_row, count - first));
		double end_s = first + each_row < count ? row.start_s + row.seconds : INFINITY;

		print_row(page, &row);
		for (; next < stalls.len && !(stalls.items[next].at_s >= end_s); next++)
			print_stall(page, &stalls.items[next]);
	}
	page_left_out(page, profile->stalls.len, MOST_STALLS, " stalls, all shorter");
	print_key(page, each_row);
}
