/* The top functions, a line each. */
#include "render/sections/sections.h"

#include <math.h>

#include "profile/hot_spots.h"
#include "profile/stacks.h"

#define FEW_SAMPLES 100

void section_stacks(const struct page *page)
{
	const struct cpu_profile *cpu = &page->profile->cpu_profile;
	/* Rounded down, so that 100% means every one. */
	double percent = floor(cpu->whole_share * 1000 + 1e-6) / 10;

	struct list list = { 0 };

	vec_for_each(use, &page->profile->runtimes)
		list_add(&list, "%s %s%s", figure_name(use->name).text,
			 figure_name(use->version).text, use->named ? "" : " (not read)");
	if (list.shown)
		page_list(page, "Runtimes", &list);
	if (cpu->count <= 0)
		return;
	page_line(page, "Stacks", "%s%s of %s sampled stacks are whole%s",
		  figure_number(percent).text, isfinite(percent) ? "%" : "",
		  figure_count(cpu->count).text,
		  cpu->count < FEW_SAMPLES ? "; so few give only rough shares" : "");
}

static const char *beneath(const struct hot_spot *spot)
{
	if (2 * spot->kernel_share > spot->share)
		return " + kernel";
	return 2 * spot->nameless_share > spot->share ? " + unnamed callees" : "";
}

static void print_top_function(const struct page *page, const char *label,
			       const struct hot_spot *spot)
{
	struct figure share = figure_share(spot->share);
	struct figure line = figure_place(spot->place->file, spot->place->line);

	if (spot->is_called_from_place)
		page_line(page, label, "%-5s %s%s, from %s%s", share.text,
			  figure_function(spot->function).text, beneath(spot),
			  figure_function(spot->place->function).text, line.text);
	else
		page_line(page, label, "%-5s %s%s%s", share.text,
			  figure_function_in(spot->function, FUNCTION_COLUMNS).text, line.text,
			  beneath(spot));
}

void section_functions(const struct page *page, size_t max)
{
	struct hot_spot top[SUMMARY_FUNCTIONS];
	size_t count = hot_spots(page->profile, top, max);
	bool by_event = *text_or_empty(page->profile->cpu_profile.event);

	if (count && by_event)
		page_line(page, "Functions", "by their share of the %s samples, not of CPU time:",
			  figure_name(page->profile->cpu_profile.event).text);
	for (size_t i = 0; i < count; i++)
		print_top_function(page, i || by_event ? "" : "Functions", &top[i]);
}
