/* The critical path: the histogram's phases, with each reason divided among its known waits. */
#include "analyze/derive/derive.h"

#include <math.h>

#include "analyze/derive/split.h"
#include "profile/waits.h"
#include "util/alloc.h"

#define TAIL_ONE_IN 100
/* A part below this share of the response time is what rounding left over. */
#define ROUNDING_SHARE 1e-9

struct spent {
	double queued_ms, served_ms;
};

/* The mean of some requests. A phase keeps only what no wait accounts for. */
struct mean_request {
	double response_ms;
	struct spent of_phase[PHASES];
	struct spent *of_wait;
};

static void add_spent(struct spent *sum, double queued_ms, double served_ms, double weight)
{
	sum->queued_ms += fmax(queued_ms, 0) * weight;
	sum->served_ms += fmax(served_ms, 0) * weight;
}

static int compare_to_bucket(const void *from_ms, const void *bucket)
{
	return ASCENDING(*(const double *)from_ms,
			 ((const struct response_bucket *)bucket)->from_ms);
}

/* Turns each bucket's sums into parts of the mean of the `count` slowest. Returns that mean. */
static double weigh_buckets(const struct response_histogram *histogram, int64_t count,
			    double *weights)
{
	double left = (double)count, total_ms = 0, split_ms = 0;

	for (size_t i = histogram->buckets.len; i-- > 0 && left > 0;) {
		const struct response_bucket *bucket = &histogram->buckets.items[i];
		double taken = fmin(left, (double)bucket->count), share;

		if (taken <= 0)
			continue;
		share = taken / (double)bucket->count;
		weights[i] = share * split_bucket_scale(bucket);
		total_ms += share * bucket->total_ms;
		split_ms += weights[i] > 0 ? share * bucket->total_ms : 0;
		left -= taken;
	}

	double mean_ms = total_ms / ((double)count - left);

	for (size_t i = 0; split_ms > 0 && i < histogram->buckets.len; i++)
		weights[i] *= mean_ms / split_ms;
	return mean_ms;
}

static double fitting_share(double wanted_ms, double *room_ms)
{
	double share = wanted_ms > *room_ms ? *room_ms / wanted_ms : 1;

	*room_ms = fmax(*room_ms - wanted_ms, 0);
	return share;
}

/* The phases are whole, so waits that claim more than their reason has are scaled down. */
static void take_from_phases(const struct profile *profile, struct mean_request *mean, bool idle)
{
	const struct wait *waits = profile->waits.items;
	struct spent wanted[WAIT_REASONS] = { 0 };
	double queued_share[WAIT_REASONS], served_share[WAIT_REASONS];

	for (size_t i = 0; i < profile->waits.len; i++)
		if (waits[i].idle == idle)
			add_spent(&wanted[wait_reason_of(&waits[i])], mean->of_wait[i].queued_ms,
				  mean->of_wait[i].served_ms, 1);
	for (int reason = 0; reason < WAIT_REASONS; reason++) {
		struct spent *room = &mean->of_phase[reason];

		queued_share[reason] = fitting_share(wanted[reason].queued_ms, &room->queued_ms);
		served_share[reason] = fitting_share(wanted[reason].served_ms, &room->served_ms);
	}
	for (size_t i = 0; i < profile->waits.len; i++) {
		if (waits[i].idle != idle)
			continue;
		mean->of_wait[i].queued_ms *= queued_share[wait_reason_of(&waits[i])];
		mean->of_wait[i].served_ms *= served_share[wait_reason_of(&waits[i])];
	}
}

/* The caller frees of_wait. */
static struct mean_request slowest_group(const struct profile *profile,
					 const struct requests *requests, int64_t count)
{
	const struct response_histogram *histogram = &requests->histogram;
	const struct response_bucket *buckets = histogram->buckets.items;
	size_t len = histogram->buckets.len;
	AUTO_FREE double *weights = xcalloc(len + 1, sizeof(*weights));
	struct mean_request mean = {
		.response_ms = weigh_buckets(histogram, count, weights),
		.of_wait = xcalloc(profile->waits.len + 1, sizeof(*mean.of_wait)),
	};

	for (size_t i = 0; i < len; i++)
		for (int phase = 0; phase < PHASES; phase++)
			add_spent(&mean.of_phase[phase], buckets[i].queued_ms[phase],
				  buckets[i].served_ms[phase], weights[i]);
	for (size_t i = 0; len && i < requests->waits.len; i++) {
		const struct wait_part *part = &requests->waits.items[i];
		const struct response_bucket *bucket =
			bsearch(&part->from_ms, buckets, len, sizeof(*buckets), compare_to_bucket);

		if (bucket && wait_at(profile, part->wait))
			add_spent(&mean.of_wait[part->wait], part->queued_ms, part->served_ms,
				  weights[bucket - buckets]);
	}
	take_from_phases(profile, &mean, false);
	take_from_phases(profile, &mean, true);
	return mean;
}

static void add_part(struct request_path *path, int kind, int64_t wait, double ms)
{
	if (ms > ROUNDING_SHARE * path->response_ms)
		*vec_push(&path->parts) = (struct path_part){ kind, wait, ms };
}

/* Returns its queued time. */
static double add_cause(struct request_path *path, int phase, int64_t wait, struct spent spent)
{
	double ms = spent.queued_ms + spent.served_ms;

	add_part(path, phase, wait, spent.served_ms);
	if (ms > fmax(path->cause.ms, 0))
		path->cause = (struct path_part){ phase, wait, ms };
	return spent.queued_ms;
}

COMPARISON(largest_first, struct path_part, DESCENDING(a->ms, b->ms))

static void fill_path(const struct profile *profile, const struct mean_request *mean, int64_t count,
		      struct request_path *path)
{
	double queued_ms = 0;

	vec_free(&path->parts);
	*path = (struct request_path){ .count = count,
				       .response_ms = mean->response_ms,
				       .cause = { PATH_NONE, NO_WAIT, NAN } };
	for (size_t i = 0; i < profile->waits.len; i++)
		queued_ms += add_cause(path, wait_reason_of(&profile->waits.items[i]), (int64_t)i,
				       mean->of_wait[i]);
	for (int phase = 0; phase < PHASES; phase++)
		queued_ms += add_cause(path, phase, NO_WAIT, mean->of_phase[phase]);
	add_part(path, PATH_QUEUED, NO_WAIT, queued_ms);
	vec_sort(&path->parts, largest_first);
}

static void price_waits(struct profile *profile, const struct mean_request *all)
{
	bool known = profile->requests.seen && profile->requests.path.mean.parts.len;

	for (size_t i = 0; i < profile->waits.len; i++) {
		struct wait *wait = &profile->waits.items[i];

		wait->ms_per_request = wait->response_without_ms = NAN;
		if (known && !wait->idle) {
			wait->ms_per_request =
				all->of_wait[i].queued_ms + all->of_wait[i].served_ms;
			wait->response_without_ms =
				fmax(all->response_ms - wait->ms_per_request, 0);
			continue;
		}

		const char *reason = known ? "it is a wait for work" : "no request was followed";

		profile_unavailable(profile, "waits.ms_per_request", reason);
		profile_unavailable(profile, "waits.response_without_ms", reason);
	}
}

void derive_mean_path(const struct profile *profile, const struct requests *requests,
		      struct request_path *path)
{
	int64_t count = histogram_count(&requests->histogram);
	struct mean_request all = slowest_group(profile, requests, count);

	fill_path(profile, &all, count, path);
	free(all.of_wait);
}

void derive_paths(struct profile *profile)
{
	struct requests *requests = &profile->requests;
	int64_t count = histogram_count(&requests->histogram);
	int64_t tail_count = count < TAIL_ONE_IN ? count > 0 : count / TAIL_ONE_IN;
	struct mean_request all = slowest_group(profile, requests, count),
			    tail = slowest_group(profile, requests, tail_count);

	fill_path(profile, &all, count, &requests->path.mean);
	fill_path(profile, &tail, tail_count, &requests->path.tail);
	price_waits(profile, &all);
	if (requests->seen && !requests->path.tail.parts.len)
		profile_unavailable(
			profile,
			requests->path.mean.parts.len ? "requests.path.tail" : "requests.path",
			"no such request could be followed through its threads' states");
	free(all.of_wait);
	free(tail.of_wait);
}
