/* What the heap and live views share: tables of allocation sites, and their stacks. */
#pragma once

#include "render/text/table.h"

#define SITE_ROWS 15

typedef VEC(const struct heap_site *) site_ranking;

/* Those whose `key` is above 0, largest first. Free it with vec_free(). */
site_ranking sites_ranked(const heap_site_list *sites, double (*key)(const struct heap_site *));
/* What goes before a figure that comes from the heap's counts. */
static inline const char *tilde(const struct heap *heap)
{
	return heap->mode == HEAP_MODE_SAMPLED ? "~" : "";
}

struct figure site_label(const struct heap_site *site);
/* "1,200 ±8%", or the figure alone if it is exact. */
struct figure figure_calls(int64_t count, int64_t error);
struct figure figure_allocated(int64_t bytes, int64_t error);
/* The callers of a site, in its largest stacks. */
void sites_stacks(const struct page *page, const struct heap_site *site);
