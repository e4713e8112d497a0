#include <math.h>
#include <string.h>

#include "profile/profile.h"
#include "util/bisect.h"

#define SLOW_SHARE 0.01

static void merge_bucket(struct response_bucket *sum, const struct response_bucket *part)
{
	sum->count += part->count;
	sum->total_ms += part->total_ms;
	sum->max_ms = fmax(sum->max_ms, part->max_ms);
	for (int phase = 0; phase < PHASES; phase++) {
		sum->queued_ms[phase] += part->queued_ms[phase];
		sum->served_ms[phase] += part->served_ms[phase];
	}
}

void histogram_add(struct response_histogram *histogram, const struct response_bucket *bucket)
{
	struct response_bucket *buckets = histogram->buckets.items;
	size_t len = histogram->buckets.len;

	if (bucket->count <= 0)
		return;
	size_t at = bisect(i, len, buckets[i].from_ms < bucket->from_ms);

	if (at < len && buckets[at].from_ms == bucket->from_ms) {
		merge_bucket(&buckets[at], bucket);
		return;
	}
	vec_push(&histogram->buckets);
	buckets = histogram->buckets.items;
	memmove(&buckets[at + 1], &buckets[at], (len - at) * sizeof(*buckets));
	buckets[at] = *bucket;
}

void histogram_add_scaled(struct response_histogram *histogram,
			  const struct response_histogram *part, double scale)
{
	double due = 0;
	int64_t given = 0;

	vec_for_each(bucket, &part->buckets) {
		struct response_bucket scaled = *bucket;

		/* Rounding the running sum keeps the total exact. */
		due += scale * (double)bucket->count;
		scaled.count = llround(due) - given;
		given += scaled.count;
		double factor = (double)scaled.count / (double)bucket->count;

		scaled.total_ms *= factor;
		for (int phase = 0; phase < PHASES; phase++) {
			scaled.queued_ms[phase] *= factor;
			scaled.served_ms[phase] *= factor;
		}
		histogram_add(histogram, &scaled);
	}
}

double histogram_slow_from_ms(const struct response_histogram *histogram)
{
	double wanted = SLOW_SHARE * (double)histogram_count(histogram), taken = 0, from_ms = NAN;

	for (size_t i = histogram->buckets.len; i--;) {
		const struct response_bucket *bucket = &histogram->buckets.items[i];

		if (taken > 0 && taken + (double)bucket->count / 2 > wanted)
			break;
		taken += (double)bucket->count;
		from_ms = bucket->from_ms;
	}
	return from_ms;
}

int64_t histogram_count(const struct response_histogram *histogram)
{
	int64_t count = 0;

	/* A loaded profile can hold any counts. */
	for (size_t i = 0; i < histogram->buckets.len; i++)
		if (__builtin_add_overflow(count, histogram->buckets.items[i].count, &count))
			return INT64_MAX;
	return count;
}

/* By nearest rank: the first request that has `percent` of them at or below it. */
static double percentile_ms(const struct response_histogram *histogram, double count, int percent)
{
	double seen = 0;

	vec_for_each(bucket, &histogram->buckets) {
		seen += (double)bucket->count;
		if (seen * 100 >= count * percent)
			return bucket->total_ms / (double)bucket->count;
	}
	return NAN;
}

struct distribution histogram_distribution(const struct response_histogram *histogram)
{
	double count = (double)histogram_count(histogram), total_ms = 0, max_ms = 0;

	if (count <= 0)
		return (struct distribution){ NAN, NAN, NAN, NAN, NAN };
	vec_for_each(bucket, &histogram->buckets) {
		total_ms += bucket->total_ms;
		max_ms = fmax(max_ms, bucket->max_ms);
	}
	return (struct distribution){
		.mean = total_ms / count,
		.p50 = percentile_ms(histogram, count, 50),
		.p95 = percentile_ms(histogram, count, 95),
		.p99 = percentile_ms(histogram, count, 99),
		.max = max_ms,
	};
}
