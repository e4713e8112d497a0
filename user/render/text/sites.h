/* What the heap and live views share: tables of allocation sites, and their stacks. */
#pragma once

#include "render/text/page.h"

#define SITE_ROWS 15
#define SITE_CELLS 5

typedef VEC(const struct heap_site *) site_ranking;

/* Those whose `key` is above 0, largest first. Free it with vec_free(). */
site_ranking sites_ranked(const heap_site_list *sites, double (*key)(const struct heap_site *));
/* One row of a table. Columns of width 0 are left out; `name` takes the rest of the line. */
void sites_row(const struct page *page, const int widths[SITE_CELLS],
	       const char *const cells[SITE_CELLS], const char *name);
/* Says how many rows a table of SITE_ROWS left out. */
void sites_left_out(const struct page *page, size_t count);
/* The callers of a site, in its largest stacks. */
void sites_stacks(const struct page *page, const struct heap_site *site);
