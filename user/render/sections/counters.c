/* The counters, in two or three lines. */
#include "render/sections/sections.h"

#include <math.h>

static void add_rate(struct list *list, const char *name, double rate)
{
	if (isfinite(rate))
		list_add(list, "%s misses %s", name, figure_share(rate).text);
}

bool section_rates(const struct page *page)
{
	const struct counters *counters = &page->profile->counters;
	struct list list = { 0 }, misses = { 0 };
	struct figure scaled = { "" };

	if (isfinite(counters->ipc))
		list_add(&list, "IPC %s", figure_number(counters->ipc).text);
	if (isfinite(counters->instructions_per_request))
		list_add(&list, "%s instructions a %s",
			 figure_number(counters->instructions_per_request).text,
			 unit_name(page->profile));
	else if (counters->instructions > 0)
		list_add(&list, "%s instructions", figure_count(counters->instructions).text);
	if (!list.shown && counters->cycles > 0)
		list_add(&list, "%s cycles", figure_count(counters->cycles).text);
	add_rate(&misses, "cache", counters->cache_miss_rate);
	add_rate(&misses, "L1d", counters->l1d_miss_rate);
	add_rate(&misses, "branch", counters->branch_miss_rate);
	if (!list.shown && !misses.shown)
		return false;
	if (counters->counted_share > 0 && counters->counted_share < 1)
		scaled = figure_format(" (scaled from %s of the time)",
				       figure_share(counters->counted_share).text);
	page_paragraph(page, "Counters", 2, "%s%s%s%s", list.text,
		       list.shown && misses.shown ? ", " : "", misses.text, scaled.text);
	return true;
}

void section_counters(const struct page *page)
{
	const struct counters *counters = &page->profile->counters;
	struct figure major = { "" };

	if (counters->major_faults > 0)
		major = figure_format(" (%s major)", figure_count(counters->major_faults).text);
	page_line(page, section_rates(page) ? "" : "Counters",
		  "page faults %s%s, context switches %s, migrations %s",
		  figure_count(counters->page_faults).text, major.text,
		  figure_count(counters->context_switches).text,
		  figure_count(counters->migrations).text);
}
