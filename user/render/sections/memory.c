/* Allocations in short, resident memory with its forecast, and collector pauses. */
#include "render/sections/sections.h"

#include <math.h>

#include "profile/stacks.h"
#include "render/text/sites.h"
#include "util/units.h"

#define SUMMARY_SITES 2
#define MOST_UNPROBED_SHARE 0.5

static struct figure figure_hours(double hours)
{
	if (hours * 60 < 2)
		return figure_s(hours * S_PER_HOUR);
	if (hours < 2)
		return figure_format("%s min", figure_number(hours * 60).text);
	if (hours < 48)
		return figure_format("%s h", figure_number(hours).text);
	return figure_format("%s days", figure_number(hours / 24).text);
}

static struct figure describe_forecast(const struct profile *profile)
{
	const struct memory *memory = &profile->memory;
	struct figure limit = figure_bytes(count_value(memory->limit_bytes));
	struct figure trend = figure_number(memory->trend_mb_per_hour);
	const char *whose = memory->limit_source == LIMIT_FROM_MACHINE	? "machine's"
			    : memory->limit_source == LIMIT_FROM_CGROUP ? "cgroup's"
									: "limit of";
	bool grows = memory->trend_mb_per_hour > 0;

	if (memory->hours_to_limit == 0)
		return grows ? figure_format("grows %s MB/h, and is past the %s %s", trend.text,
					     whose, limit.text)
			     : figure_format("past the %s %s", whose, limit.text);
	if (isnan(memory->trend_mb_per_hour))
		return (struct figure){ "a trend needs 2 s or more" };
	if (memory->level_s > 0)
		return figure_format("rose, but has been level for the last %s",
				     figure_s(memory->level_s).text);
	if (grows && profile->window.ended_by == ENDED_BY_EXIT)
		return (struct figure){ "rose until the target exited" };
	if (!grows)
		return (struct figure){ "no steady growth" };
	if (!(memory->hours_to_limit > 0))
		return figure_format("grows %s MB/h", trend.text);
	return figure_format("grows %s MB/h: %s to the %s %s", trend.text,
			     figure_hours(memory->hours_to_limit).text, whose, limit.text);
}

void section_memory(const struct page *page)
{
	const struct memory *memory = &page->profile->memory;
	const char *reason = profile_why_unavailable(page->profile, "memory.rss_bytes");

	if (memory->rss_bytes > 0)
		page_styled(
			page, "Memory", memory->hours_to_limit >= 0 ? STYLE_WARNING : STYLE_BOLD, 2,
			"RSS %s, peak %s; %s", figure_bytes(count_value(memory->rss_bytes)).text,
			figure_bytes(count_value(memory->peak_bytes)).text,
			describe_forecast(page->profile).text);
	else if (reason)
		page_line(page, "Memory", "unavailable: %s", reason);
}

void section_pauses(const struct page *page)
{
	const struct pause_summary *pauses = &page->profile->pauses;

	if (pauses->seen && pauses->count > 0)
		page_line(page, "Pauses", "%s, in all %s; mean %s, p50 %s, p95 %s, max %s",
			  figure_count(pauses->count).text, figure_ms(pauses->total_ms).text,
			  figure_ms(pauses->mean_ms).text, figure_ms(pauses->p50_ms).text,
			  figure_ms(pauses->p95_ms).text, figure_ms(pauses->max_ms).text);
}

void section_pause_table(const struct page *page)
{
	struct table table = { .columns = { { .title = "count", 10 },
					    { .title = "total", 9 },
					    { .title = "p50", 9 },
					    { .title = "p95", 9 },
					    { .title = "max", 9 },
					    { .title = "kind", REST_OF_LINE, COLUMN_TEXT } } };
	const struct pause_summary *pauses = &page->profile->pauses;

	if (!pauses->seen)
		return;
	fputc('\n', page->out);
	page_paragraph(page, "Pauses", 2, "%s between the markers %s",
		       figure_count(pauses->count).text, pauses->markers ? pauses->markers : "");
	if (!pauses->kinds.len)
		return;
	for (size_t i = 0; i < pauses->kinds.len && i < SITE_ROWS; i++) {
		const struct pause_kind *kind = &pauses->kinds.items[i];

		table_add(&table,
			  CELLS(figure_count(kind->count).text, figure_ms(kind->total_ms).text,
				figure_ms(kind->p50_ms).text, figure_ms(kind->p95_ms).text,
				figure_ms(kind->max_ms).text, text_or_empty(kind->name)));
	}
	table_print(page, &table);
	page_left_out(page, pauses->kinds.len, SITE_ROWS, "");
}

void section_heap_totals(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const char *reason = profile_why_unavailable(page->profile, "heap.count");

	if (heap->mode == HEAP_MODE_NONE) {
		page_line(page, "Heap",
			  "This profile has no allocations. Take it again with this perfbpf.");
		return;
	}
	if (heap->count == UNKNOWN_COUNT)
		page_paragraph(page, "Heap", 4, "%s: %s",
			       !heap->sites.len				   ? "not counted"
			       : heap->sites.items->count == UNKNOWN_COUNT ? "shares only"
									   : "partly counted",
			       reason ? reason : "the profile gives no reason");
	else
		page_paragraph(page, "Heap", 2, "allocations %s, in all %s",
			       figure_calls(heap->count, heap->count_error).text,
			       figure_allocated(heap->bytes, heap->bytes_error).text);
	if (isfinite(heap->per_request))
		page_line(page, "", "per %s: allocations %s%s, %s%s", unit_name(page->profile),
			  tilde(heap), figure_number(heap->per_request).text, tilde(heap),
			  figure_bytes(heap->bytes_per_request).text);
	if (heap->observed > 0)
		page_paragraph(page, "", 2, "allocator %s, mode %s, calls seen %s%s",
			       figure_name(heap->allocator).text,
			       enum_name(heap_mode_names, heap->mode),
			       figure_count(heap->observed).text,
			       heap->count_error > 0 ? "; ± is a 95% interval" : "");
}

void section_leak(const struct page *page, const struct heap_site *site)
{
	page_styled(page, "Leak", STYLE_BAD, 2, "%s grows by %s an hour; %s live",
		    site_label(site).text, figure_bytes(site->growth_bytes_per_s * S_PER_HOUR).text,
		    figure_bytes(count_value(site->live_bytes)).text);
}

bool section_fragmentation(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const struct heap_site *site = heap_site_with_most_holes(heap);

	if (!(heap->fragmentation_bytes_per_s > 0) || !site)
		return false;
	page_styled(page, "Fragments", STYLE_BAD, 2,
		    "freed memory grows by %s an hour, between the blocks of %s",
		    figure_bytes(heap->fragmentation_bytes_per_s * S_PER_HOUR).text,
		    site_label(site).text);
	return true;
}

static void print_top_site(const struct page *page, const char *label, const struct heap_site *site)
{
	struct figure amount = { "" };

	if (isfinite(site->bytes_per_request))
		amount = figure_format(", %s%s per %s", tilde(&page->profile->heap),
				       figure_bytes(site->bytes_per_request).text,
				       unit_name(page->profile));
	else if (site->bytes != UNKNOWN_COUNT)
		amount = figure_format(", %s",
				       figure_allocated(site->bytes, site->bytes_error).text);
	page_line(page, label, "%-5s %s%s", figure_share(site->bytes_share).text,
		  site_label(site).text, amount.text);
}

void section_allocations(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const char *reason = profile_why_unavailable(page->profile, "heap.count");

	if (section_fragmentation(page))
		return;
	if (heap->leaks.len) {
		section_leak(page, &heap->sites.items[heap->leaks.items[0]]);
		return;
	}
	/* The sites would be those of the few processes that were seen. */
	if (reason && heap->unprobed_cpu_share > MOST_UNPROBED_SHARE) {
		page_paragraph(page, "Heap", 2, "not counted: %s", reason);
		return;
	}
	for (size_t i = 0; i < heap->sites.len && i < SUMMARY_SITES; i++)
		print_top_site(page, i ? "" : "Allocates", &heap->sites.items[i]);
	if (!heap->sites.len && reason && heap->mode != HEAP_MODE_OFF)
		page_line(page, "Heap", "%s", reason);
}
