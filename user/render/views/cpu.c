/* The cpu view: functions, their lines and callers, and the processes that run them. */
#include "render/views/views.h"

#include <inttypes.h>
#include <math.h>

#include "profile/stacks.h"
#include "render/text/table.h"
#include "util/alloc.h"

#define SELF_ROWS 20
#define TOTAL_ROWS 15
#define DETAILED_FUNCTIONS 5
#define DETAILED_SITES 3
#define MAX_PROCESSES 10
#define MAX_THREADS 8
#define MODULE_COLUMNS 18

static bool by_event(const struct page *page)
{
	return *text_or_empty(page->profile->cpu_profile.event);
}

static bool per_request(const struct page *page)
{
	return page->profile->requests.seen && !page_is_machine(page);
}

/* Returns the title of the cost's column. */
static struct figure print_heading(const struct page *page, const char *order, const char *where)
{
	struct figure cost = { "CPU time" };

	fputc('\n', page->out);
	if (by_event(page)) {
		cost = (struct figure){ "samples" };
		page_text(page, "By %s: the %s samples in %s", order,
			  figure_name(page->profile->cpu_profile.event).text, where);
	} else {
		if (per_request(page))
			cost = page_per_unit(page);
		page_text(page, "By %s: the time in %s", order, where);
	}
	return cost;
}

static struct table function_table(const char *cost)
{
	return (struct table){
		.columns = { { .title = "self", 6 },
			     { .title = "kernel", 6 },
			     { .title = "total", 6 },
			     { .title = cost, 14 },
			     { .title = "function", FUNCTION_COLUMNS, COLUMN_FUNCTION },
			     { .title = "module", MODULE_COLUMNS, COLUMN_TEXT, .spare = true } }
	};
}

static void add_function(const struct page *page, struct table *table,
			 const struct cpu_function *function, double share, double seconds,
			 double ms_per_request)
{
	struct figure cost = per_request(page) ? figure_ms(ms_per_request) : figure_s(seconds);

	if (by_event(page))
		cost = figure_number(round(share * count_value(page->profile->cpu_profile.count)));
	table_add(
		table,
		CELLS(figure_share(function->self_share).text,
		      function->kernel_share == 0 ? "-" : figure_share(function->kernel_share).text,
		      figure_share(function->total_share).text, cost.text,
		      text_or_empty(function->function), path_tail(function->module)));
}

static void print_by_self(const struct page *page)
{
	struct figure cost = print_heading(page, "self", "the function itself");
	struct table table = function_table(cost.text);
	size_t rows = 0;

	vec_for_each(function, &page->profile->cpu_profile.functions)
		if (function->self_share > 0 && rows++ < SELF_ROWS)
			add_function(page, &table, function, function->self_share, function->self_s,
				     function->self_ms_per_request);
	table_print(page, &table);
}

COMPARISON(by_total, struct cpu_function,
	   DESCENDING(fmax(a->total_share, 0), fmax(b->total_share, 0)))

static void print_by_total(const struct page *page)
{
	AUTO_VEC VEC(struct cpu_function) sorted = { 0 };

	vec_for_each(function, &page->profile->cpu_profile.functions)
		if (!module_is_kernel(function->module))
			*vec_push(&sorted) = *function;
	vec_sort(&sorted, by_total);
	if (!sorted.len)
		return;

	struct figure cost = print_heading(page, "total", "a user function and all that it calls");
	struct table table = function_table(cost.text);

	for (size_t i = 0; i < sorted.len && i < TOTAL_ROWS; i++)
		add_function(page, &table, &sorted.items[i], sorted.items[i].total_share,
			     sorted.items[i].total_s, sorted.items[i].total_ms_per_request);
	table_print(page, &table);
}

static void print_callers(const struct page *page, const char *label, const caller_list *callers)
{
	for (size_t i = 0; i < callers->len && i < DETAILED_SITES; i++) {
		const struct caller *caller = &callers->items[i];

		page_line(page, i ? "" : label, "%-5s %s%s", figure_share(caller->share).text,
			  figure_function_in(caller->function, FUNCTION_COLUMNS).text,
			  figure_place(caller->file, caller->line).text);
	}
}

static void print_details(const struct page *page, const struct cpu_function *function)
{
	fputc('\n', page->out);
	page_paragraph(page, "Function", 2, "%-5s %s%s",
		       figure_share(function->self_share + function->kernel_share).text,
		       text_or_empty(function->function),
		       function->kernel_share > 0 ? ", with the kernel beneath it" : "");
	for (size_t i = 0; i < function->lines.len && i < DETAILED_SITES; i++) {
		const struct hot_line *line = &function->lines.items[i];

		page_line(page, i ? "" : "  lines", "%-5s %s:%" PRId64,
			  figure_share(line->share).text,
			  figure_clip(path_tail(line->file), FUNCTION_COLUMNS).text, line->line);
	}
	print_callers(page, "  callers", &function->callers);
	if (function->own_callers.len &&
	    !(function->callers.len &&
	      text_is(function->callers.items[0].function,
		      text_or_empty(function->own_callers.items[0].function))))
		print_callers(page, "  own code", &function->own_callers);
}

static void print_owner(const struct page *page, const char *label, const char *name,
			struct figure id, double cpu_s, const top_function_list *functions)
{
	struct list list = { 0 };

	page_line(page, label, "%s (%s), CPU time %s", figure_name(name).text, id.text,
		  figure_s(cpu_s).text);
	vec_for_each(function, functions)
		list_add(&list, "%s %s", figure_function(function->function).text,
			 figure_share(function->self_share + function->kernel_share).text);
	page_line(page, "", "  %s", list.text);
}

static void print_process(const struct page *page, const struct process *process)
{
	size_t sampled = 0;

	print_owner(page, "Process", process->name, figure_id(process->pid, process->inner_pid),
		    process->cpu.seconds, &process->functions);
	vec_for_each(thread, &process->threads)
		if (process->threads.len > 1 && thread->functions.len && sampled++ < MAX_THREADS)
			print_owner(page, "  thread", thread->name,
				    figure_id(thread->tid, UNKNOWN_COUNT), thread->time.on_cpu_s,
				    &thread->functions);
	page_left_out(page, sampled, MAX_THREADS, " threads");
}

void view_cpu(const struct page *page)
{
	const struct cpu_function *top[DETAILED_FUNCTIONS];
	size_t count = cpu_top_functions(page->profile, top, ARRAY_LEN(top)), sampled = 0;
	const char *why_empty = sampled_source(page->profile).why_empty(page->profile);

	page_title(page);
	if (!page->profile->cpu_profile.functions.len) {
		page_paragraph(page, "Stacks", 2, "%s",
			       why_empty ? why_empty : "No sampled stack has a frame.");
		section_remarks(page);
		return;
	}
	section_functions(page, SUMMARY_FUNCTIONS);
	print_by_self(page);
	print_by_total(page);
	for (size_t i = 0; i < count; i++)
		print_details(page, top[i]);
	fputc('\n', page->out);
	vec_for_each(process, &page->profile->processes)
		if (process->functions.len && sampled++ < MAX_PROCESSES)
			print_process(page, process);
	page_left_out(page, sampled, MAX_PROCESSES, " processes");
	fputc('\n', page->out);
	section_remarks(page);
}
