#include "runtimes/go/requests.h"

#include <math.h>

#include "profile/waits.h"
#include "util/units.h"

#define LEAST_EXCESS 2
#define NEARLY_ALL 0.85 /* the rest is the error of sampling */

/* The shares of a request's time in each phase that go to the goroutines' waits. */
struct transfer {
	double running, parked;
	double goroutines_ms;
	int64_t endpoint;
};

/* One that outlasted every request that completed is a hang, a stream or a long poll. */
static bool holds_up_answers(const struct profile *profile, const struct wait *wait)
{
	return wait->of_goroutines && !(wait->max_ms > profile->requests.response_ms.max);
}

/* `endpoint` is NO_ENDPOINT for all requests. */
static double waited_ms(const struct profile *profile, const struct wait *wait, int64_t endpoint)
{
	if (!holds_up_answers(profile, wait))
		return 0;
	return MS_PER_S *
	       (endpoint == NO_ENDPOINT
			? wait->seconds
			: vec_sum(each, &wait->stacks,
				  each->request.endpoint == endpoint ? each->seconds : 0));
}

static double cpu_ms_of(const struct profile *profile, int64_t endpoint)
{
	const __typeof__(profile->cpu_profile.samples) *samples = &profile->cpu_profile.samples;

	if (endpoint == NO_ENDPOINT)
		return profile->cpu.seconds * MS_PER_S;
	return profile->cpu.seconds * MS_PER_S *
	       vec_sum(each, samples,
		       each->request.endpoint == endpoint ? (double)each->count : 0) /
	       fmax(vec_sum(each, samples, (double)each->count), 1);
}

static double served_ms(const struct response_histogram *histogram, int phase)
{
	return vec_sum(bucket, &histogram->buckets, bucket->served_ms[phase]);
}

/*
 * A goroutine that waits for a mutex is first taken for the running of the one that holds it. With
 * cores to spare, a request that "runs" far longer than its CPU time is waiting even if none was
 * found to.
 */
static struct transfer plan_transfer(const struct profile *profile, int64_t endpoint,
				     const struct response_histogram *histogram)
{
	double cpu_ms = cpu_ms_of(profile, endpoint),
	       running_ms = served_ms(histogram, PHASE_RUNNING);
	double parked_ms = served_ms(histogram, PHASE_RUNTIME) + served_ms(histogram, WAIT_NETWORK);
	double found_ms = vec_sum(wait, &profile->waits, waited_ms(profile, wait, endpoint));
	double moved_ms = fmax(running_ms - cpu_ms, 0);

	if (running_ms <= LEAST_EXCESS * cpu_ms ||
	    profile->cpu.seconds >= FULL_UTILIZATION * profile->cpu.cores * profile->window.seconds)
		moved_ms = fmin(moved_ms, fmax(found_ms - parked_ms, 0));

	double found_share = found_ms > 0 ? found_ms / (parked_ms + moved_ms) : 0;

	return (struct transfer){ moved_ms > 0 ? moved_ms / running_ms : 0,
				  found_share >= NEARLY_ALL ? 1 : found_share, found_ms, endpoint };
}

static void apply(const struct profile *profile, const struct transfer *transfer, double from_ms,
		  double *phase_ms, wait_part_list *parts)
{
	phase_ms[PHASE_RUNTIME] += transfer->running * phase_ms[PHASE_RUNNING];
	phase_ms[PHASE_RUNNING] *= 1 - transfer->running;

	double moved_ms = transfer->parked * (phase_ms[PHASE_RUNTIME] + phase_ms[WAIT_NETWORK]);

	phase_ms[PHASE_RUNTIME] *= 1 - transfer->parked;
	phase_ms[WAIT_NETWORK] *= 1 - transfer->parked;
	vec_for_each(wait, &profile->waits) {

		double ms = moved_ms * waited_ms(profile, wait, transfer->endpoint) /
			    transfer->goroutines_ms;

		if (!(ms > 0))
			continue;
		phase_ms[wait_reason_of(wait)] += ms;
		*vec_push(parts) =
			(struct wait_part){ wait - profile->waits.items, from_ms, 0, ms };
	}
}

/* What was given to a thread that polls for all goroutines. */
static void shrink_parts(const struct profile *profile, const struct transfer *transfer,
			 wait_part_list *parts)
{
	vec_for_each(part, parts)
		if (wait_at(profile, part->wait)->reason == WAIT_NETWORK)
			part->served_ms *= 1 - transfer->parked;
}

static struct transfer correct(const struct profile *profile, int64_t endpoint,
			       struct response_histogram *histogram, wait_part_list *parts)
{
	const struct transfer transfer = plan_transfer(profile, endpoint, histogram);

	shrink_parts(profile, &transfer, parts);
	vec_for_each(bucket, &histogram->buckets)
		apply(profile, &transfer, bucket->from_ms, bucket->served_ms, parts);
	return transfer;
}

void go_correct_requests(struct profile *profile)
{
	struct requests *requests = &profile->requests;
	const struct transfer transfer =
		correct(profile, NO_ENDPOINT, &requests->histogram, &requests->waits);

	vec_for_each(each, &requests->endpoints)
		correct(profile, each - requests->endpoints.items, &each->histogram, &each->waits);
	vec_for_each(request, &requests->slowest) {
		shrink_parts(profile, &transfer, &request->waits);
		apply(profile, &transfer, request->response_ms, request->served_ms,
		      &request->waits);
	}
}
