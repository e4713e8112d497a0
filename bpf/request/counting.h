/*
 * Counts requests into histograms. One is counted at its first write and amended by later ones,
 * so the histograms are right at every moment, and nothing waits for a connection to close.
 *
 * What every request passes through is inline: where returns are guarded against speculation, a
 * call costs about as much as a map lookup.
 */
#pragma once

#include "bpf/base/buckets.h"
#include "bpf/heap/heap.h"
#include "bpf/request/request.h"

HASH_MAP(struct bucket_key, struct bucket, 65536) buckets __weak SEC(".maps");

/* The first write of the reply. The request is counted here. */
int request_answer(struct request *request, struct thread *thread, __u64 now_ns);
/* A later write: moves the request's end. */
int request_extend(struct request *request, struct thread *thread, __u64 now_ns);
int request_abandon(struct request *request, __u64 now_ns);
/* Counts a request whose beginning was not seen; its time gets no phases. */
int request_count_partial(struct request *request, struct thread *thread);
int add_phases(struct bucket *bucket, struct request *request, __s64 sign);

/* Adds the request to its bucket, or with `sign` -1 takes it out again. */
static __always_inline void record_request(struct request *request, __s64 sign)
{
	__u64 queued_ns = request->start.read_ns - request->start.arrived_ns;
	__u64 served_ns = request->answered_ns - request->start.read_ns;

	sign *= 1 + request->extra_weight;
	request->key.bucket = bucket_of(queued_ns + served_ns, BUCKET_STEP_BITS);

	/* Linux 6.1 takes no key from a global function's argument. */
	struct bucket_key key = request->key;
	struct bucket *bucket = entry_or_loss(&buckets, &key, LOSS_REQUESTS);

	request->counted = bucket != NULL;
	if (!bucket)
		return;

	__u64 *stage_ns = request->straight ? bucket->straight_ns : bucket->stage_ns;

	atomic_add(&bucket->count, sign);
	atomic_add(&stage_ns[STAGE_QUEUED], sign * queued_ns);
	atomic_add(&stage_ns[STAGE_SERVED], sign * served_ns);
	if (queued_ns + served_ns > bucket->max_ns)
		bucket->max_ns = queued_ns + served_ns;
	if (!request->straight)
		add_phases(bucket, request, sign);
	if (sign > 0 && queued_ns + served_ns > slow_floor_ns)
		note_slow_request(request);
}

/* A loop that always holds some request would otherwise never get to show where it finds them. */
static __always_inline bool could_bring_requests(const struct wait *wait)
{
	return wait->role == ROLE_FOR_WORK ||
	       (wait->reason == WAIT_OTHER && class_of_slot(wait->slot) == CALL_EPOLL);
}

/* For a request that has been in flight since `arrived_ns` already. */
static __always_inline void request_take(struct request *request, struct thread *thread,
					 __u64 arrived_ns, __u64 now_ns)
{
	request->start = (struct request_start){ arrived_ns, now_ns, thread->key };
	request->counted = false;
	request->extra_weight = 0;
	atomic_add(&thread->requests_held, 1);
	if (thread->just_woken && could_bring_requests(&thread->wait))
		thread->request_place = thread->wait.place;
	thread->just_woken = false;
	thread->totals.serves = true;
	thread->helped = 0; /* what it does from now on is for its own request */
	thread->helping = false;
	thread->work_seq++;
	if (heap_burst.pid == thread->totals.pid && now_ns < heap_burst.until_ns)
		tally(TALLY_HEAP_REQUESTS, 1);
}

static __always_inline void release(struct request *request, struct thread *thread)
{
	if (!thread || thread->key != request->start.reader)
		thread = value_at(&threads, request->start.reader);
	if (thread && thread->requests_held > 0)
		atomic_add(&thread->requests_held, -1);
	request->start.reader = 0;
	change_in_flight(-1, request->start.arrived_ns);
}

static __always_inline void forget_phases(struct request *request)
{
	__builtin_memset(&request->path, 0, sizeof(request->path));
	request->straight = false;
}

static __always_inline void count_answer(struct request *request, struct thread *thread,
					 __u64 now_ns)
{
	if (!request->start.reader)
		return;

	__u64 arrived_ns = request->start.arrived_ns;

	thread->totals.serves = true;
	thread->just_woken = false;
	if (window_is_open()) {
		request->answered_ns = max_u64(now_ns, request->start.read_ns);
		request->key.process_id = thread->totals.process_id;
		request->straight = thread->since_ns <= arrived_ns;
		if (!request->straight) {
			forget_phases(request);
			trace_path(request, thread, arrived_ns, now_ns);
		}
		record_request(request, 1);
		if (request->extra_weight) {
			tally(TALLY_UNTIMED, request->extra_weight);
			tally(TALLY_IN_FLIGHT_OFFSET_NS,
			      (arrived_ns - now_ns) * request->extra_weight);
		}
		if (arrived_ns < window.start_ns) {
			tally(TALLY_CUT_AT_START, 1);
			tally(TALLY_IN_FLIGHT_OFFSET_NS, arrived_ns - window.start_ns);
		}
	}
	release(request, thread);
}
