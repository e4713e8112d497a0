/*
 * Memory that the allocator keeps, though no block is in it. Growth that live blocks do not explain
 * can also be a mapping, a runtime's own heap, or an old block that is only now being touched. So
 * the window must also have freed that much, and left its blocks that far apart.
 */
#include <math.h>

#include "analyze/derive/memory.h"
#include "util/units.h"

#define BLOCK_OVERHEAD_BYTES 24 /* a header, and rounding */
#define ROUNDING 1.25		/* of a size, up to the allocator's next class */
#define MIN_UNUSED_SHARE 0.5	/* of the rise */
#define MIN_HOLES_SHARE 0.5	/* of the unused memory */

static bool lost_blocks(const struct profile *profile)
{
	return vec_find(loss, &profile->lost,
			loss->count > 0 && (text_is(loss->name, "live_blocks") ||
					    text_is(loss->name, "heap_sites")));
}

void derive_fragmentation(struct profile *profile)
{
	struct heap *heap = &profile->heap;
	double window_s = profile->window.seconds;
	double rise = profile->memory.trend_mb_per_hour * BYTES_PER_MB * window_s / S_PER_HOUR;
	double live = count_value(heap->live_bytes), freed = count_value(heap->bytes) - live;
	double headers = BLOCK_OVERHEAD_BYTES * count_value(heap->live_count);
	double unused = rise - live - headers;
	double holes = vec_sum(site, &heap->sites, count_value(site->holes_bytes));

	if (isnan(unused + freed + holes) || lost_blocks(profile)) {
		heap->fragmentation_bytes_per_s = NAN;
		profile_unavailable(profile, "heap.fragmentation_bytes_per_s",
				    heap->mode != HEAP_MODE_LIVE ? "only --heap live follows frees"
				    : isnan(rise)		 ? "resident memory has no trend"
								 : "not every block was followed");
		return;
	}

	bool fragments = rise >= MIN_LEAK_RISE_BYTES &&
			 rise - ROUNDING * live - headers >= MIN_UNUSED_SHARE * rise &&
			 freed >= unused && holes >= MIN_HOLES_SHARE * unused;

	heap->fragmentation_bytes_per_s = fragments ? unused / window_s : 0;
}
