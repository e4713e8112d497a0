/* Allocation that costs CPU time, and memory that only grows. */
#include <math.h>

#include "analyze/derive/memory.h"
#include "analyze/findings/growth.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/units.h"

#define CHURN_SHARE 0.15
#define MAX_LEAKS 3
#define EXPLAINED_SHARE 0.1 /* of a rise of RSS: blocks of 4 bytes take 32 */
#define COLLECTED_WINDOW_S 60
#define BRIEF_WINDOW_S 8
#define BRIEF_RISE_BYTES (4 << 20)
#define MAX_RSS_COST 0.3 /* a rise of RSS can also be a cache that fills */

/* clang-format off */
#define ALLOCATING \
	"malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc", "*libc_malloc*", \
	"*libc_calloc", "*libc_realloc", "_int_malloc", "operator new*", "je_*alloc*", "tc_*alloc", \
	"tc_new*", "mi_*alloc*", "__rust_alloc*", "__rust_realloc", "runtime.mallocgc"
#define FREEING \
	"free", "cfree", "*libc_free", "_int_free*", "operator delete*", "je_free*", "tc_free", \
	"tc_delete*", "mi_free*", "__rust_dealloc", "runtime.gcBgMarkWorker", "runtime.bgsweep"
static const char *const allocating_functions[] = { ALLOCATING, NULL };
static const char *const allocator_functions[] = { ALLOCATING, FREEING, NULL };
/* clang-format on */

static const struct heap_site *busiest_site(const struct heap *heap)
{
	const struct heap_site *busiest = NULL;

	vec_for_each(site, &heap->sites)
		if (site->count_share > (busiest ? busiest->count_share : 0))
			busiest = site;
	return busiest;
}

static const char *say_allocations(struct profile *profile, const struct heap_site *site)
{
	const char *text = "";

	if (profile->heap.count > 0)
		text = profile_textf(profile, " It is called about %s.",
				     say_how_often(profile, (double)profile->heap.count));
	if (!site)
		return text;
	return profile_textf(profile, "%s %s of the allocations come from %s.", text,
			     words_share(profile, site->count_share),
			     words_site(profile, site->function, site->file, site->line));
}

void find_allocation_churn(struct profile *profile)
{
	/* A probe on every call makes the allocator look many times as costly as it is. */
	if (profile->heap.mode == HEAP_MODE_EXACT || profile->heap.mode == HEAP_MODE_LIVE)
		return;

	struct cpu_part part = cpu_part_under(profile, allocator_functions);

	if (!cpu_part_reaches(&part, CHURN_SHARE))
		return;

	const struct heap_site *site = busiest_site(&profile->heap);
	struct finding *finding = finding_add(
		profile, "allocation_churn", cost_of_cpu(profile, part.share),
		profile_textf(profile, "%s of the CPU time is in the allocator.%s",
			      words_share(profile, part.share), say_allocations(profile, site)),
		"Allocate once and reuse the block: keep a buffer or a pool, put small objects on "
		"the stack, or take them from an arena.");

	/* Freeing can cost as much, but the line to change is the one that allocates. */
	if (site)
		finding_at(finding, site);
	else
		finding_at(finding,
			   cpu_part_under(profile, allocating_functions).hottest ?: part.hottest);
}

static void add_leaking_site(struct profile *profile, const struct heap_site *site)
{
	if (!(site->growth_bytes_per_s > 0))
		return;

	const char *text =
		profile_textf(profile,
			      "The blocks that %s allocates and nothing frees grow steadily, by "
			      "%.0f bytes a second.",
			      words_site(profile, site->function, site->file, site->line),
			      site->growth_bytes_per_s);

	finding_at(growth_finding_add(
			   profile, "leak", site->growth_bytes_per_s, 1, text,
			   "Free these blocks on every path, or put a bound on the cache or "
			   "the queue that keeps them."),
		   site);
}

static bool has_collector(const struct profile *profile)
{
	return vec_find(frame, &profile->frames,
			text_is(frame->module, "[jit]") ||
				text_is(frame->function, "runtime.goexit") ||
				text_is(path_tail(frame->module), "libjvm.so"));
}

#define OUTSIDE_BLOCKS                                                                             \
	"it is in mappings, in a runtime's own heap, or in older blocks that are only now being "  \
	"used"

/* What the allocations say of a rise of resident memory. */
static const char *say_suspects(const struct heap *heap, double rise_bytes)
{
	/* Headers can make the smallest blocks take 32 bytes. */
	double most_bytes = count_value(heap->bytes) + count_value(heap->bytes_error) +
			    32 * (count_value(heap->count) + count_value(heap->count_error));

	if (heap->count > 0 && most_bytes < rise_bytes / 2)
		return "That is more than the target asked of malloc, so " OUTSIDE_BLOCKS;
	if (heap->mode == HEAP_MODE_LIVE && heap->count != UNKNOWN_COUNT &&
	    count_value(heap->live_bytes) < rise_bytes / 2)
		return "Live blocks grew by less, so " OUTSIDE_BLOCKS;
	return "It can be a leak, a cache that is still filling, or a heap that fragments";
}

static void find_rising_rss(struct profile *profile)
{
	double bytes_per_s = profile->memory.trend_mb_per_hour * BYTES_PER_MB / S_PER_HOUR;
	double rise_bytes = bytes_per_s * profile->window.seconds;

	/* A job that has ended needed what it took. */
	if (!(rise_bytes >= MIN_LEAK_RISE_BYTES) || profile->window.ended_by == ENDED_BY_EXIT)
		return;
	/* Any server warms up by a megabyte or two. */
	if (profile->window.seconds < BRIEF_WINDOW_S && rise_bytes < BRIEF_RISE_BYTES)
		return;
	/* A collected heap rises steadily from one collection to the next. */
	if (profile->window.seconds < COLLECTED_WINDOW_S && has_collector(profile))
		return;
	growth_finding_add(
		profile, "leak", bytes_per_s, MAX_RSS_COST,
		profile_textf(profile, "Resident memory rose steadily, by %.1f MB in %s. %s.",
			      rise_bytes / BYTES_PER_MB, words_s(profile, profile->window.seconds),
			      say_suspects(&profile->heap, rise_bytes)),
		profile->heap.mode == HEAP_MODE_LIVE
			? "Look at the mappings in --view heap, and profile for longer."
			: "Profile for longer with --heap live, which tells a leak from "
			  "fragmentation, and names the line.");
}

void find_leak(struct profile *profile)
{
	const struct heap *heap = &profile->heap;
	double rise_mb_per_hour = profile->memory.trend_mb_per_hour, leaked_mb_per_hour = 0;

	for (size_t i = 0; i < heap->leaks.len; i++) {
		const struct heap_site *site = &heap->sites.items[heap->leaks.items[i]];

		leaked_mb_per_hour += site->growth_bytes_per_s * S_PER_HOUR / BYTES_PER_MB;
		if (i < MAX_LEAKS)
			add_leaking_site(profile, site);
	}
	/* A small leak must not hide a large rise that has another cause. */
	if (!(heap->fragmentation_bytes_per_s > 0) &&
	    !(leaked_mb_per_hour >= EXPLAINED_SHARE * rise_mb_per_hour))
		find_rising_rss(profile);
}
