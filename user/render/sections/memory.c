/* Resident memory with its forecast, and collector pauses. */
#include "render/views/views.h"

#include <math.h>

#include "render/text/figure.h"
#include "render/text/sites.h"
#include "util/alloc.h"
#include "util/units.h"

static struct figure figure_hours(double hours)
{
	struct figure figure;

	if (hours * 60 < 2)
		return figure_s(hours * S_PER_HOUR);
	if (hours < 2)
		snprintf(figure.text, sizeof(figure.text), "%.32s min",
			 figure_number(hours * 60).text);
	else if (hours < 48)
		snprintf(figure.text, sizeof(figure.text), "%.32s h", figure_number(hours).text);
	else
		snprintf(figure.text, sizeof(figure.text), "%.32s days",
			 figure_number(hours / 24).text);
	return figure;
}

static char *describe_forecast(const struct memory *memory)
{
	struct figure limit = figure_bytes(count_value(memory->limit_bytes));
	struct figure trend = figure_number(memory->trend_mb_per_hour);
	const char *whose = memory->limit_source == LIMIT_FROM_MACHINE	? "machine's"
			    : memory->limit_source == LIMIT_FROM_CGROUP ? "cgroup's"
									: "limit of";
	bool grows = memory->trend_mb_per_hour > 0;

	if (memory->hours_to_limit == 0)
		return grows ? xasprintf("grows %s MB/h, and is past the %s %s", trend.text, whose,
					 limit.text)
			     : xasprintf("past the %s %s", whose, limit.text);
	if (isnan(memory->trend_mb_per_hour))
		return xstrdup("a trend needs 2 s or more");
	if (!grows)
		return xstrdup("no steady growth");
	if (!(memory->hours_to_limit > 0))
		return xasprintf("grows %s MB/h", trend.text);
	return xasprintf("grows %s MB/h: %s to the %s %s", trend.text,
			 figure_hours(memory->hours_to_limit).text, whose, limit.text);
}

void summary_memory(const struct page *page)
{
	const struct memory *memory = &page->profile->memory;
	const char *reason = page_reason(page, "memory.rss_bytes");
	AUTO_FREE char *forecast = describe_forecast(memory);

	if (memory->rss_bytes > 0)
		page_paragraph(
			page, "Memory", memory->hours_to_limit >= 0 ? STYLE_WARNING : STYLE_BOLD, 2,
			"RSS %s, peak %s; %s", figure_bytes(count_value(memory->rss_bytes)).text,
			figure_bytes(count_value(memory->peak_bytes)).text, forecast);
	else if (reason)
		page_paragraph(page, "Memory", STYLE_BOLD, 1, "unavailable: %s", reason);
}

void summary_pauses(const struct page *page)
{
	const struct pause_summary *pauses = &page->profile->pauses;

	if (pauses->seen && pauses->count > 0)
		page_paragraph(page, "Pauses", STYLE_BOLD, 1,
			       "%s, in all %s; mean %s, p50 %s, p95 %s, max %s",
			       figure_count(pauses->count).text, figure_ms(pauses->total_ms).text,
			       figure_ms(pauses->mean_ms).text, figure_ms(pauses->p50_ms).text,
			       figure_ms(pauses->p95_ms).text, figure_ms(pauses->max_ms).text);
}

void pauses_table(const struct page *page)
{
	static const int widths[SITE_CELLS] = { 9, 9, 9, 9, 9 };
	const struct pause_summary *pauses = &page->profile->pauses;

	if (!pauses->seen)
		return;
	fputc('\n', page->out);
	page_paragraph(page, "Pauses", STYLE_BOLD, 2, "%s between the markers %s",
		       figure_count(pauses->count).text, pauses->markers ? pauses->markers : "");
	if (pauses->kinds.len)
		sites_row(page, widths, (const char *[]){ "count", "total", "p50", "p95", "max" },
			  "kind");
	for (size_t i = 0; i < pauses->kinds.len && i < SITE_ROWS; i++) {
		const struct pause_kind *kind = &pauses->kinds.items[i];

		sites_row(page, widths,
			  (const char *[]){
				  figure_count(kind->count).text,
				  figure_ms(kind->total_ms).text,
				  figure_ms(kind->p50_ms).text,
				  figure_ms(kind->p95_ms).text,
				  figure_ms(kind->max_ms).text,
			  },
			  kind->name);
	}
	sites_left_out(page, pauses->kinds.len);
}
