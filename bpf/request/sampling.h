/*
 * Every request is counted, and every slow one is timed. Of the quick ones, a thread times one in
 * about `timing_gap_ns`, chosen at random before anything is known of it. That one then stands in
 * for those that the thread only counted since the last.
 */
#pragma once

#include "bpf/request/request.h"

#define RATE_PERIOD_NS (20 * NS_PER_MS)
#define MOST_SKIP 255

/* At a request's first read. Returns the time, or 0 if this one is left untimed. */
static __always_inline __u64 time_if_sampled(struct request_sampling *sampling)
{
	sampling->reads++;
	if (sampling->skip) {
		sampling->skip--;
		return 0;
	}

	__u64 now_ns = bpf_ktime_get_ns(), period_ns = now_ns - sampling->since_ns;

	if (period_ns >= RATE_PERIOD_NS) {
		__u64 twice_per_gap =
			2ULL * sampling->reads * request_control.timing_gap_ns / period_ns;

		sampling->most_skip = min_u64(max_u64(twice_per_gap, 2) - 2, MOST_SKIP);
		sampling->reads = 0;
		sampling->since_ns = now_ns;
	}
	if (sampling->most_skip)
		sampling->skip = bpf_get_prandom_u32() % (sampling->most_skip + 1);
	return now_ns;
}

static __always_inline struct stand_in *stand_in_for(struct thread *thread,
						     const struct bucket_key *key)
{
	__u32 index = key->port + (key->port >> 31) + key->protocol;

	return &thread->sampling.stand_ins[index & (STAND_INS - 1)];
}

static __always_inline bool stands_for(const struct stand_in *stand_in,
				       const struct bucket_key *key)
{
	return stand_in->key.process_id && stand_in->key.port == key->port &&
	       stand_in->key.protocol == key->protocol &&
	       stand_in->key.by_streams == key->by_streams;
}

static __always_inline bool is_slow(const struct request *request)
{
	return (__s32)(this_jiffy() - request->start.arrived_jiffy) >=
	       (__s32)request_control.slow_jiffies;
}

/* Below 0 after a later write has made a timed request of one that was already stood in for. */
static __always_inline __u32 take_untimed(struct stand_in *stand_in)
{
	if (stand_in->untimed <= 0)
		return 0;
	return __sync_lock_test_and_set((__u32 *)&stand_in->untimed, 0);
}

/* Counts the untimed requests that no timed one has followed, as like the last timed one. */
int settle_untimed(struct thread *thread);
int settle_stand_in(struct stand_in *stand_in);
