/* A heap that grows although its blocks do not. */
#include <math.h>

#include "analyze/findings/growth.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "util/units.h"

void find_fragmentation(struct profile *profile)
{
	const struct heap *heap = &profile->heap;
	const struct heap_site *site = heap_site_with_most_holes(heap);
	double window_s = profile->window.seconds;

	/* A job that has ended needed what it took. */
	if (!(heap->fragmentation_bytes_per_s > 0) || !site ||
	    profile->window.ended_by == ENDED_BY_EXIT)
		return;

	const char *text = profile_textf(
		profile,
		"Resident memory rose steadily, by %.1f MB in %s, but live blocks by at most %.0f "
		"KB. The rest is freed memory that the allocator neither reuses nor returns, most "
		"of it between the lasting blocks of %s.",
		profile->memory.trend_mb_per_hour * window_s / S_PER_HOUR,
		words_s(profile, window_s), ceil((double)heap->live_bytes / 1024),
		words_site(profile, site->function, site->file, site->line));

	finding_at(growth_finding_add(
			   profile, "fragmentation", heap->fragmentation_bytes_per_s, 1, text,
			   text_is(heap->allocator, "glibc")
				   ? "Keep lasting blocks apart from brief ones, in a pool or an "
				     "arena, or free them sooner. malloc_trim() returns the whole "
				     "pages between them, and jemalloc keeps sizes apart."
				   : "Keep lasting blocks apart from brief ones, in a pool or an "
				     "arena, or free them sooner."),
		   site);
}
