/* The hardware's counters and the kernel's, with their rates. */
#include "render/views/views.h"

#include <math.h>

#include "profile/fields.h"
#include "render/text/figure.h"
#include "util/alloc.h"
#include "util/escape.h"

#define AT(member) offsetof(struct counters, member)
#define MAX_PROCESSES 20
#define NAME_COLUMNS 34
#define PROCESS_CELLS 7

static const struct {
	const char *label, *path;
	size_t at;
} counts[] = {
	{ "cycles", "counters.cycles", AT(cycles) },
	{ "instructions", "counters.instructions", AT(instructions) },
	{ "cache references", "counters.cache_references", AT(cache_references) },
	{ "cache misses", "counters.cache_misses", AT(cache_misses) },
	{ "L1d loads", "counters.l1d_loads", AT(l1d_loads) },
	{ "L1d misses", "counters.l1d_misses", AT(l1d_misses) },
	{ "branches", "counters.branches", AT(branches) },
	{ "branch misses", "counters.branch_misses", AT(branch_misses) },
	{ "page faults", "counters.page_faults", AT(page_faults) },
	{ "major faults", "counters.major_faults", AT(major_faults) },
	{ "context switches", "counters.context_switches", AT(context_switches) },
	{ "migrations", "counters.migrations", AT(migrations) },
};

static bool is_scaled(const struct counters *counters)
{
	return counters->counted_share > 0 && counters->counted_share < 1;
}

static void add_rate(struct list *list, const char *name, double rate)
{
	if (isfinite(rate))
		list_add(list, "%s misses %s", name, figure_share(rate).text);
}

/* Returns whether any is known. */
static bool print_rates(const struct page *page)
{
	const struct counters *counters = &page->profile->counters;
	struct list list = { 0 }, misses = { 0 };
	char scaled[96] = "";

	if (isfinite(counters->ipc))
		list_add(&list, "IPC %s", figure_number(counters->ipc).text);
	if (isfinite(counters->instructions_per_request))
		list_add(&list, "%s instructions a %s",
			 figure_number(counters->instructions_per_request).text, page_unit(page));
	else if (counters->instructions > 0)
		list_add(&list, "%s instructions", figure_count(counters->instructions).text);
	if (!list.shown && counters->cycles > 0)
		list_add(&list, "%s cycles", figure_count(counters->cycles).text);
	add_rate(&misses, "cache", counters->cache_miss_rate);
	add_rate(&misses, "L1d", counters->l1d_miss_rate);
	add_rate(&misses, "branch", counters->branch_miss_rate);
	if (!list.shown && !misses.shown)
		return false;
	if (is_scaled(counters))
		snprintf(scaled, sizeof(scaled), " (scaled from %.16s of the time)",
			 figure_share(counters->counted_share).text);
	page_paragraph(page, "Counters", STYLE_BOLD, 2, "%s%s%s%s", list.text,
		       list.shown && misses.shown ? ", " : "", misses.text, scaled);
	return true;
}

void summary_counters(const struct page *page)
{
	const struct counters *counters = &page->profile->counters;
	char major[64] = "";

	if (counters->major_faults > 0)
		snprintf(major, sizeof(major), " (%.32s major)",
			 figure_count(counters->major_faults).text);
	page_paragraph(page, print_rates(page) ? "" : "Counters", STYLE_BOLD, 1,
		       "page faults %s%s, context switches %s, migrations %s",
		       figure_count(counters->page_faults).text, major,
		       figure_count(counters->context_switches).text,
		       figure_count(counters->migrations).text);
}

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
	AUTO_FREE char *per_unit = xasprintf("per %s", page_unit(page));

	print_count(page, "counter", (const char *[]){ "count", "per second", per_unit });
	for (size_t i = 0; i < ARRAY_LEN(counts); i++) {
		double count = count_value(*(int64_t *)member_at(&profile->counters, counts[i].at));
		struct figure each = figure_number(count / count_value(profile->requests.count));
		const char *reason = page_reason(page, counts[i].path);

		if (isnan(count)) {
			AUTO_FREE char *shown = escaped_clip(reason, PAGE_COLUMNS - 31);

			page_cell(page, counts[i].label, -18);
			fprintf(page->out, "unavailable%s%s\n", *shown ? ": " : "", shown);
			continue;
		}
		print_count(page, counts[i].label,
			    (const char *[]){ figure_number(count).text,
					      figure_number(count / profile->window.seconds).text,
					      served ? each.text : "-" });
	}
}

static void print_cells(const struct page *page, const char *name,
			const char *const cells[PROCESS_CELLS])
{
	static const int widths[PROCESS_CELLS] = { 5, 6, 6, 7, 12, 12, 11 };
	AUTO_FREE char *shown = escaped_clip(name, NAME_COLUMNS);

	page_cell(page, shown, -NAME_COLUMNS);
	for (int i = 0; i < PROCESS_CELLS; i++) {
		fputc(' ', page->out);
		page_cell(page, text_is(cells[i], "unavailable") ? "-" : cells[i], widths[i]);
	}
	fputc('\n', page->out);
}

static void print_process(const struct page *page, const struct process *process)
{
	const struct counters *counters = &process->counters;
	AUTO_FREE char *name = xasprintf("%s (%s)", figure_name(process->name).text,
					 figure_id(process->pid, process->inner_pid).text);

	print_cells(page, name,
		    (const char *[]){
			    figure_number(counters->ipc).text,
			    figure_share(counters->cache_miss_rate).text,
			    figure_share(counters->l1d_miss_rate).text,
			    figure_share(counters->branch_miss_rate).text,
			    figure_count(counters->page_faults).text,
			    figure_count(counters->context_switches).text,
			    figure_count(counters->migrations).text,
		    });
}

void view_counters(const struct page *page)
{
	const struct profile *profile = page->profile;

	page_title(page);
	if (print_rates(page))
		fputc('\n', page->out);
	print_counts(page);
	fputc('\n', page->out);
	print_cells(page, "process; rates are of misses",
		    (const char *[]){ "IPC", "cache", "L1d", "branch", "page faults", "switches",
				      "migrations" });
	for (size_t i = 0; i < profile->processes.len && i < MAX_PROCESSES; i++)
		print_process(page, &profile->processes.items[i]);
	if (profile->processes.len > MAX_PROCESSES)
		fprintf(page->out, "%zu more processes: --json has them all.\n",
			profile->processes.len - MAX_PROCESSES);
	fputc('\n', page->out);
	budgets_table(page);
	summary_remarks(page);
}
