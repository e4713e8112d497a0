/* The hardware's counters and the kernel's, with their rates. */
#include "render/views/views.h"

#include <math.h>

#include "profile/shape.h"
#include "util/alloc.h"
#include "util/escape.h"

#define AT(member) "counters." #member, offsetof(struct counters, member)
#define MAX_PROCESSES 20
#define NAME_COLUMNS 34

static const struct {
	const char *label, *path;
	size_t at;
} counts[] = {
	{ "cycles", AT(cycles) },
	{ "instructions", AT(instructions) },
	{ "cache references", AT(cache_references) },
	{ "cache misses", AT(cache_misses) },
	{ "L1d loads", AT(l1d_loads) },
	{ "L1d misses", AT(l1d_misses) },
	{ "branches", AT(branches) },
	{ "branch misses", AT(branch_misses) },
	{ "page faults", AT(page_faults) },
	{ "major faults", AT(major_faults) },
	{ "context switches", AT(context_switches) },
	{ "migrations", AT(migrations) },
};

static void print_count(const struct page *page, const char *label, const char *const cells[3])
{
	page_cell(page, label, -18);
	for (int i = 0; i < 3; i++)
		page_cell(page, cells[i], 18);
	fputc('\n', page->out);
}

static void print_counts(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool served = profile->requests.seen && !page_is_machine(page);

	print_count(page, "counter", CELLS("count", "per second", page_per_unit(page).text));
	for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
		double count = count_value(*(int64_t *)member_at(&profile->counters, counts[i].at));
		struct figure each = figure_number(count / count_value(profile->requests.count));
		const char *reason = profile_why_unavailable(page->profile, counts[i].path);

		if (isnan(count)) {
			AUTO_FREE char *shown = escaped_clip(reason, PAGE_COLUMNS - 31);

			page_cell(page, counts[i].label, -18);
			fprintf(page->out, "unavailable%s%s\n", *shown ? ": " : "", shown);
			continue;
		}
		print_count(page, counts[i].label,
			    CELLS(figure_number(count).text,
				  figure_number(count / profile->window.seconds).text,
				  served ? each.text : "-"));
	}
}

static void print_cells(const struct page *page, const char *name, const char *const *cells)
{
	page_row(page, name, NAME_COLUMNS, (const int[]){ 5, 6, 6, 7, 12, 12, 11 }, cells);
	fputc('\n', page->out);
}

static void print_process(const struct page *page, const struct process *process)
{
	const struct counters *counters = &process->counters;
	AUTO_FREE char *name = xasprintf("%s (%s)", figure_name(process->name).text,
					 figure_id(process->pid, process->inner_pid).text);

	print_cells(
		page, name,
		CELLS(figure_if(true, counters->ipc, figure_number).text,
		      figure_if(true, counters->cache_miss_rate, figure_share).text,
		      figure_if(true, counters->l1d_miss_rate, figure_share).text,
		      figure_if(true, counters->branch_miss_rate, figure_share).text,
		      figure_if(true, count_value(counters->page_faults), figure_number).text,
		      figure_if(true, count_value(counters->context_switches), figure_number).text,
		      figure_if(true, count_value(counters->migrations), figure_number).text));
}

void view_counters(const struct page *page)
{
	const struct profile *profile = page->profile;

	page_title(page);
	if (section_rates(page))
		fputc('\n', page->out);
	print_counts(page);
	fputc('\n', page->out);
	print_cells(
		page, "process; rates are of misses",
		CELLS("IPC", "cache", "L1d", "branch", "page faults", "switches", "migrations"));
	for (size_t i = 0; i < profile->processes.len && i < MAX_PROCESSES; i++)
		print_process(page, &profile->processes.items[i]);
	if (profile->processes.len > MAX_PROCESSES)
		fprintf(page->out, "%zu more processes: --json has them all.\n",
			profile->processes.len - MAX_PROCESSES);
	fputc('\n', page->out);
	section_limit_table(page);
	section_remarks(page);
}
