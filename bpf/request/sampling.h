/*
 * Every request is counted, and every slow one is timed. Of the quick ones, a service has one timed
 * in about `timing_gap_ns`, chosen at random before anything is known of it. That one then stands
 * in for those that its thread only counted since the last.
 */
#pragma once

#include "bpf/request/request.h"

/* For a request that is timed: chooses the next. Returns the time. */
__u64 choose_next_timed(struct thread *thread, __u32 port);

/* At a request's first read. Returns the time, or 0 if this one is left untimed. */
static __always_inline __u64 time_if_sampled(struct thread *thread, const struct request *request)
{
	if (!thread->sampling.skip)
		return choose_next_timed(thread, request->key.port);
	thread->sampling.skip--;
	return 0;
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
	__u32 settled = stand_in->settled, counted = stand_in->counted;

	if ((__s32)(counted - settled) <= 0 ||
	    __sync_val_compare_and_swap(&stand_in->settled, settled, counted) != settled)
		return 0;
	return counted - settled;
}

/* Counts the untimed requests that no timed one has followed, as like the last timed one. */
int settle_untimed(struct thread *thread);
int settle_stand_in(struct stand_in *stand_in);
