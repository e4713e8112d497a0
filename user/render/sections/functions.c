/* The top functions, a line each. */
#include "render/sections/sections.h"

#include <math.h>

#include "profile/stacks.h"

#define FEW_SAMPLES 100

void section_stacks(const struct page *page)
{
	const struct cpu_profile *cpu = &page->profile->cpu_profile;
	/* Rounded down, so that 100% means every one. */
	double percent = floor(cpu->whole_share * 1000 + 1e-6) / 10;

	if (cpu->count <= 0)
		return;
	page_line(page, "Stacks", "%s%s of %s sampled stacks are whole%s",
		  figure_number(percent).text, isfinite(percent) ? "%" : "",
		  figure_count(cpu->count).text,
		  cpu->count < FEW_SAMPLES ? "; so few give only rough shares" : "");
}

static void print_top_function(const struct page *page, const char *label,
			       const struct cpu_function *function)
{
	const struct caller *caller = function->own_callers.items;
	const struct hot_line *line = function->lines.len ? function->lines.items : NULL;
	struct figure share = figure_share(function->self_share + function->kernel_share);
	const char *kernel = function->kernel_share > function->self_share ? " + kernel" : "";

	if (function->own_callers.len)
		page_line(page, label, "%-5s %s%s, from %s%s", share.text,
			  figure_name(function->function).text, kernel,
			  figure_name(caller->function).text,
			  figure_place(caller->file, caller->line).text);
	else
		page_line(page, label, "%-5s %s%s%s", share.text,
			  figure_clip(function->function, FUNCTION_COLUMNS).text,
			  line ? figure_place(line->file, line->line).text : "", kernel);
}

void section_functions(const struct page *page, size_t max)
{
	const struct cpu_function *top[SUMMARY_FUNCTIONS];
	size_t count = cpu_top_functions(page->profile, top, max);
	bool by_event = *text_or_empty(page->profile->cpu_profile.event);

	if (count && by_event)
		page_line(page, "Functions", "by their share of the %s samples, not of CPU time:",
			  figure_name(page->profile->cpu_profile.event).text);
	for (size_t i = 0; i < count; i++)
		print_top_function(page, i || by_event ? "" : "Functions", top[i]);
}
