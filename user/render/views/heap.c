/* The heap view: allocations by site and by size. */
#include "render/views/views.h"

#include <math.h>

#include "render/text/sites.h"

#define DETAILED_SITES 5
#define MAX_CLASSES 64

static double bytes_share(const struct heap_site *site)
{
	return site->bytes_share;
}

static double count_share(const struct heap_site *site)
{
	return site->count_share;
}

static void print_table(const struct page *page, const char *title, const heap_site_list *sites,
			bool by_bytes)
{
	AUTO_VEC site_ranking ranking = sites_ranked(sites, by_bytes ? bytes_share : count_share);
	bool counted = ranking.len && ranking.items[0]->count != UNKNOWN_COUNT;
	struct figure per_unit = page_per_unit(page);
	struct table table = {
		.columns = { { .title = "share", 7 },
			     { .title = "bytes", counted ? 15 : 0 },
			     { .title = "calls", counted ? 18 : 0 },
			     { .title = per_unit.text,
			       counted && isfinite(ranking.items[0]->per_request) ? 14 : 0 },
			     { .title = "site", REST_OF_LINE, COLUMN_TEXT } }
	};

	if (!ranking.len)
		return;
	fprintf(page->out, "\n%s\n", title);
	for (size_t i = 0; i < ranking.len && i < SITE_ROWS; i++) {
		const struct heap_site *site = ranking.items[i];
		struct figure each = by_bytes ? figure_bytes(site->bytes_per_request)
					      : figure_number(site->per_request);

		if (isfinite(site->per_request))
			each = figure_format("%s%s", tilde(&page->profile->heap), each.text);
		table_add(&table,
			  CELLS(figure_share(by_bytes ? site->bytes_share : site->count_share).text,
				figure_allocated(site->bytes, site->bytes_error).text,
				figure_calls(site->count, site->count_error).text, each.text,
				site_label(site).text));
	}
	table_print(page, &table);
	page_left_out(page, ranking.len, SITE_ROWS, "");
}

static double calls_in(const size_class_list *classes)
{
	return vec_sum(size, classes, fmax((double)size->count, 0));
}

static void print_classes(const struct page *page)
{
	const struct heap *heap = &page->profile->heap;
	struct table table = { .columns = { { .title = "share", 7 },
					    { .title = "up to", 14 },
					    { .title = "calls",
					      heap->count == UNKNOWN_COUNT ? 0 : 17 } } };
	double calls = calls_in(&heap->size_classes);
	size_t rows = 0;

	if (!(calls > 0))
		return;
	fputs("\nBy size of block\n", page->out);
	vec_for_each(size, &heap->size_classes)
		if (size->count > 0 && rows++ < MAX_CLASSES)
			table_add(&table, CELLS(figure_share((double)size->count / calls).text,
						figure_bytes(count_value(size->up_to_bytes)).text,
						figure_format("%s%s", tilde(heap),
							      figure_count(size->count).text)
							.text));
	table_print(page, &table);
}

static void print_details(const struct page *page, const struct heap_site *site)
{
	double calls = calls_in(&site->size_classes);
	struct list sizes = { 0 };

	fputc('\n', page->out);
	page_line(page, "Site", "%-5s %s", figure_share(site->bytes_share).text,
		  site_label(site).text);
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
	section_heap_totals(page);
	section_memory(page);
	section_pauses(page);
	print_table(page, "By bytes", &heap->sites, true);
	print_table(page, "By calls", &heap->sites, false);
	print_classes(page);
	for (size_t i = 0; i < heap->sites.len && i < DETAILED_SITES; i++)
		print_details(page, &heap->sites.items[i]);
	print_table(page, "Anonymous mappings, which the figures above leave out", &heap->mmaps,
		    true);
	section_pause_table(page);
	fputc('\n', page->out);
	section_remarks(page);
}
