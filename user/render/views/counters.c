/* The hardware's counters and the kernel's, with their rates. */
#include "render/views/views.h"

#include <math.h>

#include "profile/shape.h"
#include "render/text/table.h"
#include "util/alloc.h"

#define AT(member) "counters." #member, offsetof(struct counters, member)
#define MAX_PROCESSES 20
#define NAME_COLUMNS 34
#define COUNT_COLUMNS 18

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

static void print_count(const struct page *page, const char *label, const char *const *cells)
{
	static const int wide[] = { 17, 17, 17 }, narrow[] = { 15, 11, 14 };
	bool is_wide = page_columns(page) >= 4UL * COUNT_COLUMNS;

	page_row(page, label, COUNT_COLUMNS - !is_wide, is_wide ? wide : narrow, cells);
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
			AUTO_FREE char *shown =
				xasprintf("unavailable%s%s", reason ? ": " : "", reason ?: "");

			page_cell(page, counts[i].label, -COUNT_COLUMNS);
			page_wrap(page, figure_clip(shown, PAGE_COLUMNS - COUNT_COLUMNS).text,
				  COUNT_COLUMNS, COUNT_COLUMNS);
			continue;
		}
		print_count(page, counts[i].label,
			    CELLS(figure_number(count).text,
				  figure_number(count / profile->window.seconds).text,
				  served ? each.text : "-"));
	}
}

static void add_process(struct table *table, const struct process *process)
{
	const struct counters *counters = &process->counters;
	AUTO_FREE char *name = xasprintf("%s (%s)", figure_name(process->name).text,
					 figure_id(process->pid, process->inner_pid).text);

	table_add(
		table,
		CELLS(name, figure_if(true, counters->ipc, figure_number).text,
		      figure_if(true, counters->cache_miss_rate, figure_share).text,
		      figure_if(true, counters->l1d_miss_rate, figure_share).text,
		      figure_if(true, counters->branch_miss_rate, figure_share).text,
		      figure_if(true, count_value(counters->page_faults), figure_number).text,
		      figure_if(true, count_value(counters->context_switches), figure_number).text,
		      figure_if(true, count_value(counters->migrations), figure_number).text));
}

static void print_processes(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct table table = { .columns = { { .title = "process; rates are of misses",
					      NAME_COLUMNS,
					      COLUMN_WHOLE },
					    { .title = "IPC", 5 },
					    { .title = "cache", 6 },
					    { .title = "L1d", 6 },
					    { .title = "branch", 7 },
					    { .title = "page faults", 12 },
					    { .title = "switches", 12 },
					    { .title = "migrations", 11 } } };

	for (size_t i = 0; i < profile->processes.len && i < MAX_PROCESSES; i++)
		add_process(&table, &profile->processes.items[i]);
	table_print(page, &table);
	if (profile->processes.len > MAX_PROCESSES)
		page_text(page, "%zu more processes: --json has them all.",
			  profile->processes.len - MAX_PROCESSES);
}

void view_counters(const struct page *page)
{
	page_title(page);
	if (section_rates(page))
		fputc('\n', page->out);
	print_counts(page);
	fputc('\n', page->out);
	print_processes(page);
	fputc('\n', page->out);
	section_limit_table(page);
	section_remarks(page);
}
