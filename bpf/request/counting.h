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
#include "bpf/request/sampling.h"
#include "bpf/syscalls/syscalls.h"

/* The first write of the reply. The request is counted here. */
int request_answer(struct request *request, struct thread *thread, __u64 now_ns);
/* A later write: moves the request's end. `first_writer` is the key of the thread that began it. */
int request_extend(struct request *request, struct thread *thread, __u64 first_writer);
int request_abandon(struct request *request, __u64 now_ns);
/* `is_apart` if it was timed for what it is, and so may stand for no other. */
int count_timed(struct request *request, struct thread *thread, __u64 now_ns, __u32 is_apart);
/* Counts a request whose beginning was not seen; its time gets no phases. */
int request_count_partial(struct request *request, struct thread *thread);
int time_from_read(struct request *request, struct thread *thread, __u64 now_ns);
int add_phases(struct bucket *bucket, struct request *request, __s64 sign);

/* Adds the request to its bucket, or with `sign` -1 takes it out again. */
static __always_inline void record_request(struct request *request, __s64 sign)
{
	__u64 queued_ns = request->start.read_ns - request->start.arrived_ns;
	__u64 served_ns = request->answered_ns - request->start.read_ns;

	__s64 untimed = sign * request->extra_weight;

	sign += untimed;
	request->key.bucket = bucket_of(queued_ns + served_ns, BUCKET_STEP_BITS);

	/* Linux 6.1 takes no key from a global function's argument. */
	struct bucket_key key = request->key;
	struct bucket *bucket = entry_or_loss(&buckets, &key, LOSS_REQUESTS);

	request->counted = bucket != NULL;
	if (!bucket)
		return;

	__u64 *stage_ns = request->straight ? bucket->straight_ns : bucket->stage_ns;

	atomic_add(&bucket->count, sign);
	if (untimed)
		atomic_add(&bucket->untimed, untimed);
	if (request->bytes)
		atomic_add(&bucket->bytes, request->bytes);
	request->bytes = 0;
	atomic_add(&stage_ns[STAGE_QUEUED], sign * queued_ns);
	atomic_add(&stage_ns[STAGE_SERVED], sign * served_ns);
	if (queued_ns + served_ns > bucket->max_ns)
		bucket->max_ns = queued_ns + served_ns;
	if (!request->straight)
		add_phases(bucket, request, sign);
	if (sign > 0 && queued_ns + served_ns > slow_floor_ns)
		note_slow_request(request);
}

/*
 * A loop that always holds some request, or has some call open, is never seen to wait for work.
 * Between its poll and its read it may wait for a condition too, as Node does for its collector.
 */
static __always_inline bool could_bring_requests(const struct thread *thread)
{
	const struct wait *wait = &thread->wait;

	if (thread->request_place & PLACE_POLL_SET &&
	    !(wait->place & (PLACE_POLL_SET | PLACE_DESCRIPTOR)))
		return false;
	return wait->role == ROLE_FOR_WORK || class_of_slot(wait->slot) == CALL_EPOLL;
}

static __always_inline void turn_to_request(struct thread *thread, __u32 jiffy)
{
	thread->read_jiffy = jiffy;
	thread->totals.requests_read++;
	thread->just_woken = false;
	thread->helped = 0; /* what it does from now on is for its own request */
	turn_from_work(thread);
}

/* The caller has set its arrival. `now_ns` is 0 to leave it untimed. */
static __always_inline void request_take(struct request *request, struct thread *thread,
					 __u64 now_ns)
{
	request->start.reader = thread->key;
	request->start.read_jiffy = this_jiffy();
	request->start.read_ns = 0;
	if (now_ns)
		time_from_read(request, thread, now_ns);
	request->in_parts = false;
	request->counted = false;
	request->extra_weight = 0;
	if (thread->just_woken && could_bring_requests(thread))
		thread->request_place = thread->wait.place;
	thread->totals.serves = true;
	turn_to_request(thread, request->start.read_jiffy);
	syscalls_note_request();
	if (heap_burst.pid == thread->totals.pid && bpf_ktime_get_ns() < heap_burst.until_ns)
		tally(TALLY_HEAP_REQUESTS, 1);
}

static __always_inline void release(struct request *request, struct thread *thread)
{
	if (thread && thread->key == request->start.reader) {
		thread->answered += requests_held(thread) > 0;
	} else {
		struct thread *reader = thread_at(request->start.reader);

		if (reader && requests_held(reader) > 0)
			atomic_add(&reader->ended_by_others, 1);
	}
	request->start.reader = 0;
}

static __always_inline void forget_phases(struct request *request)
{
	__builtin_memset(&request->path, 0, sizeof(request->path));
	request->straight = false;
}

/* Many threads write the target's, so it is written only when it changes. */
static __always_inline void note_reply(struct thread *thread)
{
	__u64 jiffy = bpf_jiffies64();

	if (jiffy == thread->totals.replied_jiffy)
		return;
	if ((jiffy - thread->totals.replied_jiffy + 1) * settings.jiffy_ns >=
	    (may_run_loop(thread) ? LEAST_TURN_NS : LEAST_PAUSE_NS))
		note_reply_gap(thread, bpf_ktime_get_ns());
	thread->totals.replied_jiffy = jiffy;
	if (request_control.replied_jiffy != jiffy)
		request_control.replied_jiffy = jiffy;
}

static __always_inline bool is_held_by_gap(const struct request *request,
					   const struct thread *thread)
{
	return (__s32)(thread->gap.to_jiffy - request->start.arrived_jiffy) >= 0;
}

static __always_inline void count_untimed(struct request *request, struct stand_in *stand_in)
{
	stand_in->counted++;
	stand_in->untimed_bytes += request->bytes;
	request->bytes = 0;
	request->counted = true;
}

/* `now_ns` may be 0, for the clock to be read only if that is needed. */
static __always_inline void count_answer(struct request *request, struct thread *thread,
					 __u64 now_ns)
{
	if (!request->start.reader)
		return;
	thread->totals.serves = true;
	thread->just_woken = false;
	note_reply(thread);

	struct stand_in *stand_in = stand_in_for(thread, &request->key);
	bool slow = is_slow(request);
	bool is_apart = slow || is_held_by_gap(request, thread);

	if (!window_is_open()) {
		request->counted = false;
	} else if (request->start.read_ns || is_apart || !stands_for(stand_in, &request->key)) {
		count_timed(request, thread, now_ns, is_apart);
		/* Not inside that call: older kernels allow only eight frames. */
		if (is_apart)
			note_held_request(request, thread);
	} else {
		count_untimed(request, stand_in);
	}
	request->was_quick = !slow;
	release(request, thread);
}
