/*
 * How far the response times may be off where only a sample of the quick requests was timed. The
 * sample is spread evenly over the window, which can only make it better than a random one.
 */
#include "analyze/derive/derive.h"

#include <math.h>

#define SIGMAS_95 1.96
/* Timed requests stand for unequal numbers of others, which is worth this share of their count. */
#define EFFECTIVE_SHARE 0.75

static double mean_of(const struct response_bucket *bucket)
{
	return bucket->total_ms / (double)bucket->count;
}

static double value_at_rank(const struct response_histogram *histogram, double rank)
{
	double value_ms = NAN;

	vec_for_each(bucket, &histogram->buckets) {
		value_ms = mean_of(bucket);
		rank -= (double)bucket->count;
		if (rank <= 0)
			break;
	}
	return value_ms;
}

struct sampled_part {
	double count, timed; /* of the quick requests */
	double variance;     /* of their times */
};

static struct sampled_part sampled_part_of(const struct requests *requests)
{
	double count = 0, sum = 0, squares = 0;

	vec_for_each(bucket, &requests->histogram.buckets) {
		if (bucket->from_ms >= requests->timed_from_ms)
			break;
		count += (double)bucket->count;
		sum += bucket->total_ms;
		squares += bucket->total_ms * mean_of(bucket);
	}
	return (struct sampled_part){ count, fmax(count - (double)requests->untimed, 1),
				      fmax(squares / count - pow(sum / count, 2), 0) };
}

/* The error of a sum over the quick requests, of something that has that variance among them. */
static double sum_error(const struct sampled_part *part, double variance)
{
	return SIGMAS_95 * part->count *
	       sqrt(variance * (1 - part->timed / part->count) / (EFFECTIVE_SHARE * part->timed));
}

static double percentile_error(const struct requests *requests, const struct sampled_part *part,
			       double share, double value_ms)
{
	double rank = share * (double)requests->count, below = fmin(rank / part->count, 1);
	double ranks = sum_error(part, below * (1 - below));

	return fmax(value_at_rank(&requests->histogram, rank + ranks) - value_ms,
		    value_ms - value_at_rank(&requests->histogram, rank - ranks));
}

void derive_response_errors(struct profile *profile)
{
	struct requests *requests = &profile->requests;
	const struct distribution *times = &requests->response_ms;
	struct sampled_part part = sampled_part_of(requests);

	requests->response_ms_error = (struct distribution){ 0 };
	if (requests->untimed <= 0 || !(part.count > part.timed))
		return;
	requests->response_ms_error = (struct distribution){
		.mean = sum_error(&part, part.variance) / (double)requests->count,
		.p50 = percentile_error(requests, &part, 0.5, times->p50),
		.p95 = percentile_error(requests, &part, 0.95, times->p95),
		.p99 = percentile_error(requests, &part, 0.99, times->p99),
		.max = fmax(requests->timed_from_ms - times->max, 0),
	};
	profile_note(
		profile,
		"Every request was counted, and every one of %.0f ms or more was timed. Of the "
		"others %.0f%% were; --timing exact times each.",
		requests->timed_from_ms, 100 * part.timed / part.count);
}
