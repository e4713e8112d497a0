/* The live view: leaks, then the census of the blocks that are not freed. */
#include "render/views/views.h"

#include <math.h>

#include "render/text/sites.h"

#define DETAILED_SITES 5
#define MAX_CLASSES 64

static struct figure bytes_of(int64_t bytes)
{
	return figure_bytes(count_value(bytes));
}

static void print_sizes(const struct page *page, const struct heap_site *site)
{
	struct list sizes = { 0 };

	vec_for_each(size, &site->size_classes)
		if (size->live_count > 0)
			list_add(&sizes, "%s up to %s (%s)", figure_count(size->live_count).text,
				 bytes_of(size->up_to_bytes).text, bytes_of(size->live_bytes).text);
	page_list(page, "  blocks", &sizes);
}

static void print_leaks(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	const char *reason =
		profile_why_unavailable(page->profile, "heap.sites.growth_bytes_per_s");

	if (reason)
		page_paragraph(page, "Leaks", 2, "unavailable: %s.", reason);
	else if (!heap->leaks.len)
		page_styled(page, "Leaks", STYLE_GOOD, 1, "No site grows steadily.");
	for (size_t i = 0; i < heap->leaks.len && i < SITE_ROWS; i++) {
		const struct heap_site *site = &heap->sites.items[heap->leaks.items[i]];

		section_leak(page, site);
		if (i < DETAILED_SITES) {
			print_sizes(page, site);
			sites_stacks(page, site);
		}
	}
	page_left_out(page, heap->leaks.len, SITE_ROWS, "");
	fputc('\n', page->out);
}

/* Sites that hold nothing now come last, by their peak, which is scaled to under one byte. */
static double held(const struct heap_site *site)
{
	return site->live_bytes > 0 ? (double)site->live_bytes
				    : fmax((double)site->peak_bytes, 0) / (double)INT64_MAX;
}

static struct figure age_of(const struct heap_site *site, double age_s)
{
	return site->live_count == 0 ? (struct figure){ "-" } : figure_s(age_s);
}

static void print_sites(const struct page *page, const site_ranking *ranking)
{
	struct table table = { .columns = { { .title = "live", 10 },
					    { .title = "blocks", 11 },
					    { .title = "peak", 9 },
					    { .title = "mean age", 9 },
					    { .title = "oldest", 9 },
					    { .title = "site", REST_OF_LINE, COLUMN_TEXT } } };

	if (!ranking->len)
		return;
	fputs("\nBy site\n", page->out);
	for (size_t i = 0; i < ranking->len && i < SITE_ROWS; i++) {
		const struct heap_site *site = ranking->items[i];

		table_add(
			&table,
			CELLS(bytes_of(site->live_bytes).text, figure_count(site->live_count).text,
			      bytes_of(site->peak_bytes).text, age_of(site, site->mean_age_s).text,
			      age_of(site, site->oldest_age_s).text, site_label(site).text));
	}
	table_print(page, &table);
	page_left_out(page, ranking->len, SITE_ROWS, "");
}

static void print_classes(const struct page *page)
{
	struct table table = { .columns = { { .title = "live", 10 },
					    { .title = "blocks", 11 },
					    { .title = "up to", 9 } } };
	size_t rows = 0;

	vec_for_each(size, &page->profile->heap.size_classes)
		if (size->live_count > 0 && rows++ < MAX_CLASSES)
			table_add(&table, CELLS(bytes_of(size->live_bytes).text,
						figure_count(size->live_count).text,
						bytes_of(size->up_to_bytes).text));
	if (!rows)
		return;
	fputs("\nBy size of block\n", page->out);
	table_print(page, &table);
}

static void print_census(const struct page *page)
{
	AUTO_VEC site_ranking ranking = sites_ranked(&page->profile->heap.sites, held);

	print_sites(page, &ranking);
	print_classes(page);
	for (size_t i = 0; i < ranking.len && i < DETAILED_SITES; i++) {
		const struct heap_site *site = ranking.items[i];

		if (site->leak || site->live_count <= 0)
			continue;
		fputc('\n', page->out);
		page_line(page, "Site", "%s", site_label(site).text);
		print_sizes(page, site);
		sites_stacks(page, site);
	}
}

void view_live(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct heap *heap = &profile->heap;
	const char *reason = profile_why_unavailable(page->profile, "heap.live_bytes");

	page_title(page);
	if (heap->mode != HEAP_MODE_LIVE) {
		page_paragraph(page, "Live", 2, "%s", live_source.why_empty(profile));
	} else if (heap->live_count == UNKNOWN_COUNT) {
		page_paragraph(page, "Live", 4, "unavailable%s%s", reason ? ": " : "",
			       reason ? reason : "");
	} else {
		section_fragmentation(page);
		print_leaks(page);
		page_paragraph(
			page, "Live", 2, "%s, blocks %s: allocated in the window and not freed",
			bytes_of(heap->live_bytes).text, figure_count(heap->live_count).text);
	}
	section_heap_totals(page);
	section_memory(page);
	print_census(page);
	/* A census that is taken inside the window has neither. */
	if (profile->lost.len || profile->notes.len) {
		fputc('\n', page->out);
		section_remarks(page);
	}
}
