/* Allocation that costs CPU time, and memory that only grows. */
#include <math.h>

#include "analyze/derive/memory.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/units.h"

#define CHURN_SHARE 0.15
#define MAX_LEAKS 3
#define MIN_RSS_RISE_MB 1.0
#define COLLECTED_WINDOW_S 60
/* A leak takes no time, so it ranks by the share of the free memory that it fills in a day. */
#define LEAK_HORIZON_HOURS 24.0
#define MIN_LEAK_COST 0.1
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

static const char *say_leak_gain(struct profile *profile, double mb_per_hour, double hours)
{
	const char *gain = profile_textf(profile,
					 mb_per_hour < 10 ? "%.2g MB of memory an hour"
							  : "%.0f MB of memory an hour",
					 mb_per_hour);

	if (!(hours > 0))
		return profile_textf(profile, "At most %s.", gain);
	return profile_textf(profile, "At most %s: at this pace the limit is %.*f %s away.", gain,
			     hours >= 1 && hours < 10, hours < 1 ? ceil(hours * 60) : hours,
			     hours < 1 ? "min" : "h");
}

static struct finding *add_leak(struct profile *profile, double mb_per_hour, double max_cost,
				const char *text, const char *advice)
{
	const struct memory *memory = &profile->memory;
	double hours = NAN;

	if (memory->rss_bytes > 0 && memory->limit_bytes > 0)
		hours = forecast_hours((double)memory->rss_bytes / BYTES_PER_MB,
				       (double)memory->limit_bytes / BYTES_PER_MB, mb_per_hour);

	double cost = hours == 0 ? 1 : fmax(LEAK_HORIZON_HOURS / hours, MIN_LEAK_COST);
	struct finding *finding = finding_add(profile, "leak", fmin(cost, max_cost), text, advice);

	finding->gain = say_leak_gain(profile, mb_per_hour, hours);
	return finding;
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

	finding_at(add_leak(profile, site->growth_bytes_per_s * S_PER_HOUR / BYTES_PER_MB, 1, text,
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

static void find_rising_rss(struct profile *profile)
{
	double mb_per_hour = profile->memory.trend_mb_per_hour;
	double rise_mb = mb_per_hour * profile->window.seconds / S_PER_HOUR;

	/* A job that has ended needed what it took. */
	if (!(rise_mb >= MIN_RSS_RISE_MB) || profile->window.ended_by == ENDED_BY_EXIT)
		return;
	/* A collected heap rises steadily from one collection to the next. */
	if (profile->window.seconds < COLLECTED_WINDOW_S && has_collector(profile))
		return;
	add_leak(profile, mb_per_hour, MAX_RSS_COST,
		 profile_textf(profile,
			       "Resident memory rose steadily, by %.1f MB in %s: a leak, or a "
			       "cache that is still filling.",
			       rise_mb, words_s(profile, profile->window.seconds)),
		 profile->heap.mode == HEAP_MODE_LIVE
			 ? "No allocation site grows with it. Look at the mappings in --view heap."
			 : "Profile for longer with --heap live, which names the line whose blocks "
			   "are never freed.");
}

void find_leak(struct profile *profile)
{
	const struct heap *heap = &profile->heap;

	for (size_t i = 0; i < heap->leaks.len && i < MAX_LEAKS; i++)
		add_leaking_site(profile, &heap->sites.items[heap->leaks.items[i]]);
	if (!heap->leaks.len)
		find_rising_rss(profile);
}
