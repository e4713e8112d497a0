#include "analyze/derive/memory.h"

#include <math.h>
#include <string.h>

#include "analyze/derive/trend.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/units.h"

/* A process touches a few new pages now and then without leaking. */
#define MIN_RSS_RISE_BYTES (64.0 * 1024)

static double per_request(const struct profile *profile, int64_t amount)
{
	if (!profile->requests.seen || profile->requests.count <= 0 || amount == UNKNOWN_COUNT)
		return NAN;
	return (double)amount / (double)profile->requests.count;
}

static double site_growth(const struct heap_site *site, double window_s)
{
	size_t count = site->live_bytes_over_time.len;
	AUTO_FREE struct trend_point *points = xcalloc(count + 1, sizeof(*points));
	/* The window ends somewhere in the interval after the last point. */
	double apart_s = window_s / ((double)count - 0.5);

	for (size_t i = 0; i < count; i++)
		points[i] = (struct trend_point){ apart_s * (double)i,
						  (double)site->live_bytes_over_time.items[i] };
	return trend_per_s(points, count);
}

static void derive_sites(const struct profile *profile, heap_site_list *sites)
{
	vec_for_each(site, sites) {
		site->per_request = per_request(profile, site->count);
		site->bytes_per_request = per_request(profile, site->bytes);
		site->growth_bytes_per_s = site_growth(site, profile->window.seconds);
		site->leak = site->growth_bytes_per_s > 0;
	}
}

static int fastest_first(const void *left, const void *right, void *all)
{
	const struct heap_site *sites = all;
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return DESCENDING(sites[a].growth_bytes_per_s, sites[b].growth_bytes_per_s)
		       ?: ASCENDING(a, b);
}

void derive_heap(struct profile *profile)
{
	struct heap *heap = &profile->heap;
	bool judged = false;

	heap->per_request = per_request(profile, heap->count);
	heap->bytes_per_request = per_request(profile, heap->bytes);
	if (isnan(heap->per_request))
		profile_unavailable(profile, "heap.per_request",
				    heap->count == UNKNOWN_COUNT
					    ? "the allocations were not counted"
					    : "no requests were seen");
	derive_sites(profile, &heap->sites);
	derive_sites(profile, &heap->mmaps);
	vec_free(&heap->leaks);
	vec_for_each(site, &heap->sites) {
		judged |= !isnan(site->growth_bytes_per_s);
		if (site->leak)
			*vec_push(&heap->leaks) = site - heap->sites.items;
	}
	if (heap->leaks.len)
		qsort_r(heap->leaks.items, heap->leaks.len, sizeof(*heap->leaks.items),
			fastest_first, heap->sites.items);
	if (heap->sites.len && !judged)
		profile_unavailable(profile, "heap.sites.growth_bytes_per_s",
				    heap->mode == HEAP_MODE_LIVE
					    ? TREND_TOO_SHORT
					    : "only --heap live follows frees");
}

double forecast_hours(double used_mb, double limit_mb, double trend_mb_per_hour)
{
	if (used_mb >= limit_mb)
		return 0;
	if (trend_mb_per_hour <= 0)
		return -1;
	return (limit_mb - used_mb) / trend_mb_per_hour;
}

static double rss_bytes_per_s(const struct memory *memory, double window_s)
{
	AUTO_VEC VEC(struct trend_point) points = { 0 };

	vec_for_each(sample, &memory->samples)
		if (sample->rss_bytes > 0)
			*vec_push(&points) =
				(struct trend_point){ sample->at_s, (double)sample->rss_bytes };
	double slope = trend_per_s(points.items, points.len);
	return slope * window_s < MIN_RSS_RISE_BYTES ? 0 : slope;
}

static double known_mb(int64_t bytes)
{
	return bytes > 0 ? (double)bytes / BYTES_PER_MB : NAN;
}

void derive_forecast(struct profile *profile)
{
	struct memory *memory = &profile->memory;
	double trend = rss_bytes_per_s(memory, profile->window.seconds) * S_PER_HOUR / BYTES_PER_MB;

	memory->trend_mb_per_hour = trend;
	memory->hours_to_limit =
		forecast_hours(known_mb(memory->rss_bytes), known_mb(memory->limit_bytes), trend);
	if (isnan(trend))
		profile_unavailable(profile, "memory.trend_mb_per_hour", TREND_TOO_SHORT);
	if (isnan(memory->hours_to_limit))
		profile_unavailable(profile, "memory.hours_to_limit",
				    isnan(trend) ? TREND_TOO_SHORT
						 : "the memory in use or its limit is unknown");
}

void note_pauses(struct profile *profile)
{
	double paused_ms = 0, response_ms = 0;
	size_t overlapped = 0;

	if (!profile->pauses.seen || !profile->requests.seen)
		return;
	vec_for_each(slow, &profile->requests.slowest) {
		if (!(slow->pause_ms > 0))
			continue;
		overlapped++;
		paused_ms += slow->pause_ms;
		response_ms += slow->response_ms;
	}
	if (overlapped)
		profile_note(profile,
			     "Collector pauses overlap %zu of the %zu slowest %ss, for %s of their "
			     "time.",
			     overlapped, profile->requests.slowest.len, unit_name(profile),
			     words_share(profile, paused_ms / response_ms));
}
