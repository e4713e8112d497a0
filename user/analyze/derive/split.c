#include "analyze/derive/split.h"

#include <math.h>

/* The slowest buckets are rare while together they hold at most this share of the requests. */
#define RARE_SHARE 0.005

static double phase_ms(const struct response_bucket *bucket, int phase)
{
	return fmax(bucket->queued_ms[phase], 0) + fmax(bucket->served_ms[phase], 0);
}

double split_bucket_scale(const struct response_bucket *bucket)
{
	double split_ms = 0;

	for (int phase = 0; phase < PHASES; phase++)
		split_ms += phase_ms(bucket, phase);
	return split_ms > 0 ? bucket->total_ms / split_ms : 0;
}

/* Turns sums over the buckets that have a split into parts of the mean; NAN if none has one. */
static double mean_scale(const struct requests *requests)
{
	double split_ms = vec_sum(bucket, &requests->histogram.buckets,
				  split_bucket_scale(bucket) > 0 ? bucket->total_ms : 0);

	return split_ms > 0 ? requests->response_ms.mean / split_ms : NAN;
}

void split_requests(struct requests *requests)
{
	double to_mean = mean_scale(requests);
	double sum_ms[PHASES] = { 0 }, queued_ms = 0;

	vec_for_each(bucket, &requests->histogram.buckets) {
		double scale = split_bucket_scale(bucket);

		for (int phase = 0; phase < PHASES; phase++) {
			sum_ms[phase] += phase_ms(bucket, phase) * scale;
			queued_ms += fmax(bucket->queued_ms[phase], 0) * scale;
		}
	}
	for (int phase = 0; phase < PHASES; phase++)
		requests->split_ms[phase] = sum_ms[phase] * to_mean;
	requests->queued_ms = queued_ms * to_mean;
}

void derive_split(struct profile *profile)
{
	split_requests(&profile->requests);
	if (profile->requests.seen && isnan(profile->requests.queued_ms)) {
		const char *reason = "no request could be followed through its threads' states";

		profile_unavailable(profile, "requests.split_ms", reason);
		profile_unavailable(profile, "requests.queued_ms", reason);
	}
}

bool split_typical(const struct requests *requests, struct typical_request *typical)
{
	double to_mean = mean_scale(requests);
	double rare = RARE_SHARE * (double)requests->count;

	if (isnan(to_mean))
		return false;
	*typical = (struct typical_request){ 0 };
	for (size_t i = requests->histogram.buckets.len; i-- > 0;) {
		const struct response_bucket *bucket = &requests->histogram.buckets.items[i];
		double scale = split_bucket_scale(bucket) * to_mean;

		rare -= (double)bucket->count;
		for (int phase = 0; phase < PHASES; phase++) {
			double ms = phase_ms(bucket, phase) * scale;

			if (phase == PHASE_RUNTIME && rare >= 0 && ms > 0) {
				typical->parked += bucket->count;
				typical->parked_ms += ms;
			} else {
				typical->phase_ms[phase] += ms;
			}
		}
	}
	return true;
}
