/* The heap view, and the summary's lines on allocations. */
#include "render/views/views.h"

#include <math.h>

#include "profile/stacks.h"
#include "render/text/bars.h"
#include "render/text/figure.h"
#include "render/text/sites.h"

#define SUMMARY_SITES 2
#define DETAILED_SITES 5
#define MAX_CLASSES 64

static struct cause_label name_of(const struct heap_site *site)
{
	return label_of_site(site->function, site->file, site->line);
}

/* "1,200 ±8%", or the figure alone if it is exact. */
static struct figure with_error(struct figure value, int64_t amount, int64_t error)
{
	struct figure figure;

	if (amount <= 0 || error <= 0)
		return value;
	snprintf(figure.text, sizeof(figure.text), "%.48s ±%.48s", value.text,
		 figure_share((double)error / (double)amount).text);
	return figure;
}

static struct figure calls_of(int64_t count, int64_t error)
{
	return with_error(figure_count(count), count, error);
}

static struct figure bytes_of(int64_t bytes, int64_t error)
{
	return with_error(figure_bytes(count_value(bytes)), bytes, error);
}

static double bytes_share(const struct heap_site *site)
{
	return site->bytes_share;
}

static double count_share(const struct heap_site *site)
{
	return site->count_share;
}

void heap_totals(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const char *reason = page_reason(page, "heap.count");

	if (heap->mode == HEAP_MODE_NONE) {
		page_paragraph(page, "Heap", STYLE_BOLD, 1,
			       "This profile has no allocations. Take it again with this perfbpf.");
		return;
	}
	if (heap->count == UNKNOWN_COUNT)
		page_paragraph(page, "Heap", STYLE_BOLD, 4, "%s: %s",
			       heap->sites.len ? "shares only" : "not counted",
			       reason ? reason : "the profile gives no reason");
	else
		page_paragraph(page, "Heap", STYLE_BOLD, 2, "allocations %s, in all %s",
			       calls_of(heap->count, heap->count_error).text,
			       bytes_of(heap->bytes, heap->bytes_error).text);
	if (isfinite(heap->per_request))
		page_paragraph(page, "", STYLE_BOLD, 1, "per %s: allocations %s, %s",
			       page_unit(page), figure_number(heap->per_request).text,
			       figure_bytes(heap->bytes_per_request).text);
	if (heap->observed > 0)
		page_paragraph(page, "", STYLE_BOLD, 2, "allocator %s, mode %s, calls seen %s%s",
			       figure_name(heap->allocator).text,
			       enum_name(heap_mode_names, heap->mode),
			       figure_count(heap->observed).text,
			       heap->count_error > 0 ? "; ± is a 95% interval" : "");
}

static void print_table(const struct page *page, const char *title, const heap_site_list *sites,
			bool by_bytes)
{
	site_ranking ranking = sites_ranked(sites, by_bytes ? bytes_share : count_share);
	bool counted = ranking.len && ranking.items[0]->count != UNKNOWN_COUNT;
	const int widths[SITE_CELLS] = { 6, counted ? 14 : 0, counted ? 17 : 0,
					 counted && page->profile->requests.seen ? 14 : 0 };
	char per_unit[32];

	snprintf(per_unit, sizeof(per_unit), "per %s", page_unit(page));
	if (ranking.len) {
		fprintf(page->out, "\n%s\n", title);
		sites_row(page, widths,
			  (const char *[SITE_CELLS]){ "share", "bytes", "calls", per_unit },
			  "site");
	}
	for (size_t i = 0; i < ranking.len && i < SITE_ROWS; i++) {
		const struct heap_site *site = ranking.items[i];
		struct figure each = by_bytes ? figure_bytes(site->bytes_per_request)
					      : figure_number(site->per_request);

		sites_row(
			page, widths,
			(const char *[SITE_CELLS]){
				figure_share(by_bytes ? site->bytes_share : site->count_share).text,
				bytes_of(site->bytes, site->bytes_error).text,
				calls_of(site->count, site->count_error).text,
				each.text,
			},
			name_of(site).text);
	}
	sites_left_out(page, ranking.len);
	vec_free(&ranking);
}

static double calls_in(const size_class_list *classes)
{
	double calls = 0;

	vec_for_each(size, classes)
		calls += fmax((double)size->count, 0);
	return calls;
}

static void print_classes(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const int widths[SITE_CELLS] = { 6, 14, heap->count == UNKNOWN_COUNT ? 0 : 17 };
	double calls = calls_in(&heap->size_classes);
	size_t rows = 0;

	if (!(calls > 0))
		return;
	fputs("\nBy size of block\n", page->out);
	sites_row(page, widths, (const char *[SITE_CELLS]){ "share", "up to", "calls" }, "");
	vec_for_each(size, &heap->size_classes)
		if (size->count > 0 && rows++ < MAX_CLASSES)
			sites_row(page, widths,
				  (const char *[SITE_CELLS]){
					  figure_share((double)size->count / calls).text,
					  figure_bytes(count_value(size->up_to_bytes)).text,
					  figure_count(size->count).text,
				  },
				  "");
}

static void print_details(const struct page *page, const struct heap_site *site)
{
	double calls = calls_in(&site->size_classes);
	struct list sizes = { 0 };

	fputc('\n', page->out);
	page_paragraph(page, "Site", STYLE_BOLD, 1, "%-5s %s", figure_share(site->bytes_share).text,
		       name_of(site).text);
	vec_for_each(size, &site->size_classes)
		if (size->count > 0)
			list_add(&sizes, "%s up to %s",
				 figure_share((double)size->count / calls).text,
				 figure_bytes(count_value(size->up_to_bytes)).text);
	page_list(page, "  sizes", &sizes);
	sites_stacks(page, site);
}

void view_heap(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;

	page_title(page);
	heap_totals(page);
	summary_memory(page);
	summary_pauses(page);
	print_table(page, "By bytes", &heap->sites, true);
	print_table(page, "By calls", &heap->sites, false);
	print_classes(page);
	for (size_t i = 0; i < heap->sites.len && i < DETAILED_SITES; i++)
		print_details(page, &heap->sites.items[i]);
	print_table(page, "Anonymous mappings, which the figures above leave out", &heap->mmaps,
		    true);
	pauses_table(page);
	fputc('\n', page->out);
	summary_remarks(page);
}

static void print_top_site(const struct page *page, const char *label, const struct heap_site *site)
{
	char amount[2 * sizeof(struct figure)] = "";

	if (isfinite(site->bytes_per_request))
		snprintf(amount, sizeof(amount), ", %s per %s",
			 figure_bytes(site->bytes_per_request).text, page_unit(page));
	else if (site->bytes != UNKNOWN_COUNT)
		snprintf(amount, sizeof(amount), ", %s",
			 bytes_of(site->bytes, site->bytes_error).text);
	page_paragraph(page, label, STYLE_BOLD, 1, "%-5s %s%s",
		       figure_share(site->bytes_share).text, name_of(site).text, amount);
}

void summary_heap(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const char *reason = page_reason(page, "heap.count");

	if (heap->leaks.len) {
		live_leak(page, &heap->sites.items[heap->leaks.items[0]]);
		return;
	}
	for (size_t i = 0; i < heap->sites.len && i < SUMMARY_SITES; i++)
		print_top_site(page, i ? "" : "Allocates", &heap->sites.items[i]);
	if (!heap->sites.len && reason && heap->mode != HEAP_MODE_OFF)
		page_paragraph(page, "Heap", STYLE_BOLD, 1, "%s", reason);
}
