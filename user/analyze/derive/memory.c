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

/* Whether requests surely came at half their usual rate or more, in the window's last seconds. */
static bool load_went_on(const struct profile *profile, double last_s)
{
	double from_s = profile->window.seconds - last_s, count = 0;
	double usual_per_s = (double)profile->requests.count / profile->window.seconds;
	double previous_per_s = 0;

	if (!profile->requests.seen || !profile->intervals.len)
		return true;
	vec_for_each(interval, &profile->intervals) {
		double requests = interval->requests.seen ? (double)interval->requests.count : 0;
		double before_s = fmax(from_s - interval->start_s, 0);

		/* What an interval had before those seconds is judged by the one before it. */
		if (before_s < interval->seconds)
			count += fmax(requests - fmax(previous_per_s, usual_per_s) * before_s, 0);
		previous_per_s = requests / interval->seconds;
	}
	return count >= usual_per_s * last_s / 2;
}

struct growth {
	double per_s;	/* 0 without a steady rise that lasts to the end */
	double level_s; /* since such a rise ended */
};

/* A leak stops with the load too, so only a level under load shows that a cache is full. */
static struct growth growth_of(const struct profile *profile, const struct trend_point *points,
			       size_t count)
{
	double slope = trend_per_s(points, count), level_s = trend_level_s(points, count, slope);

	if (level_s > 0 && load_went_on(profile, level_s))
		return (struct growth){ 0, level_s };
	return (struct growth){ slope, 0 };
}

/* The pages of files are left out: the kernel takes them back when it needs room. */
static struct growth rss_growth(const struct profile *profile)
{
	AUTO_VEC VEC(struct trend_point) points = { 0 };

	vec_for_each(sample, &profile->memory.samples)
		if (sample->rss_bytes > 0)
			*vec_push(&points) = (struct trend_point){
				sample->at_s,
				(double)sample->rss_bytes - fmax(count_value(sample->file_bytes), 0)
			};

	struct growth growth = growth_of(profile, points.items, points.len);

	if (growth.per_s * profile->window.seconds < MIN_RSS_RISE_BYTES)
		growth.per_s = 0;
	return growth;
}

/*
 * A full cache replaces blocks from before the window, so its live ones seem to grow. But resident
 * memory then stays level; or, where the site is too small to show in that, the number of blocks.
 */
static bool replaces_older_blocks(const struct profile *profile, const struct heap_site *site,
				  double per_s)
{
	double older = count_value(profile->heap.older_freed), half = (double)site->live_count / 2;

	if (!(older > half) || rss_growth(profile).per_s >= per_s / 2)
		return false;
	return site->live_bytes >= MIN_LEAK_RISE_BYTES ||
	       count_value(profile->heap.live_count) - older < half;
}

static double site_growth(const struct profile *profile, const struct heap_site *site)
{
	size_t count = site->live_bytes_over_time.len;
	AUTO_FREE struct trend_point *points = xcalloc(count + 1, sizeof(*points));
	/* The window ends somewhere in the interval after the last point. */
	double apart_s = profile->window.seconds / ((double)count - 0.5);

	for (size_t i = 0; i < count; i++)
		points[i] = (struct trend_point){ apart_s * (double)i,
						  (double)site->live_bytes_over_time.items[i] };

	double per_s = growth_of(profile, points, count).per_s;

	if (!(per_s > 0))
		return per_s;
	/* A job frees what it has built up in its last moment, after the last point. */
	if (count_value(site->live_bytes) < per_s * profile->window.seconds / 2)
		return 0;
	return replaces_older_blocks(profile, site, per_s) ? 0 : per_s;
}

static void derive_sites(const struct profile *profile, heap_site_list *sites)
{
	vec_for_each(site, sites) {
		bool is_partial = profile->heap.count == UNKNOWN_COUNT;

		site->per_request = is_partial ? NAN : per_request(profile, site->count);
		site->bytes_per_request = is_partial ? NAN : per_request(profile, site->bytes);
		site->growth_bytes_per_s = site_growth(profile, site);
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

static double known_mb(int64_t bytes)
{
	return bytes > 0 ? (double)bytes / BYTES_PER_MB : NAN;
}

double hours_to_limit(const struct profile *profile, double trend_mb_per_hour)
{
	return forecast_hours(known_mb(profile->memory.rss_bytes),
			      known_mb(profile->memory.limit_bytes),
			      profile->window.ended_by == ENDED_BY_EXIT ? 0 : trend_mb_per_hour);
}

void derive_forecast(struct profile *profile)
{
	struct memory *memory = &profile->memory;
	struct growth growth = rss_growth(profile);
	double trend = growth.per_s * S_PER_HOUR / BYTES_PER_MB;

	memory->trend_mb_per_hour = trend;
	memory->level_s = growth.level_s;
	memory->hours_to_limit = hours_to_limit(profile, trend);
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
