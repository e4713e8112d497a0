#include "collect/traces/times.h"

#include "collect/kernel/buckets.h"
#include "util/units.h"

static double milliseconds(__u64 ns)
{
	return (double)ns / NS_PER_MS;
}

static double sum_ms(const __u64 phase_ns[PHASES])
{
	__u64 ns = 0;

	for (int phase = 0; phase < PHASES; phase++)
		ns += phase_ns[phase];
	return milliseconds(ns);
}

/* Time beyond the reach of the threads' histories is split like the time within it. */
static void split_stage(const struct bucket *raw, enum stage stage, double phase_ms[PHASES])
{
	const __u64 *traced_ns = raw->phase_ns[stage];

	if (sum_ms(traced_ns) <= 0)
		traced_ns = raw->phase_ns[STAGE_SERVED];

	double traced_ms = sum_ms(traced_ns);

	for (int phase = 0; phase < PHASES && traced_ms > 0; phase++)
		phase_ms[phase] = milliseconds(raw->stage_ns[stage]) *
				  milliseconds(traced_ns[phase]) / traced_ms;
	phase_ms[PHASE_RUNNING] += milliseconds(raw->straight_ns[stage]);
}

struct response_bucket request_bucket_convert(const struct bucket_key *key,
					      const struct bucket *raw)
{
	struct response_bucket bucket = {
		.from_ms = bucket_floor(key->bucket, BUCKET_STEP_BITS) / NS_PER_MS,
		.to_ms = bucket_floor(key->bucket + 1U, BUCKET_STEP_BITS) / NS_PER_MS,
		.count = (int64_t)raw->count,
		.max_ms = milliseconds(raw->max_ns),
	};

	for (int stage = 0; stage < STAGES; stage++)
		bucket.total_ms += milliseconds(raw->stage_ns[stage] + raw->straight_ns[stage]);
	split_stage(raw, STAGE_QUEUED, bucket.queued_ms);
	split_stage(raw, STAGE_SERVED, bucket.served_ms);
	return bucket;
}
