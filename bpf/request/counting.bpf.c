/* The steps that not every request takes. */
#include "bpf/request/counting.h"

HASH_MAP(struct bucket_cause_key, __u64[STAGES], 32768) bucket_causes SEC(".maps");

__global int add_causes(struct request *request, __s64 sign)
{
	if (!request)
		return 0;
	for (int i = 0; i < REQUEST_CAUSES && request->path.causes[i].cause; i++) {
		const struct cause_share *share = &request->path.causes[i];
		struct bucket_cause_key key = { request->key.bucket, share->cause, share->phase };
		__u64 *ns = entry_or_loss(&bucket_causes, &key, LOSS_WAIT_CAUSES);

		if (!ns)
			continue;
		atomic_add(&ns[STAGE_QUEUED], sign * share->ns[STAGE_QUEUED]);
		atomic_add(&ns[STAGE_SERVED], sign * share->ns[STAGE_SERVED]);
	}
	return 0;
}

__global int add_phases(struct bucket *bucket, struct request *request, __s64 sign)
{
	if (!bucket || !request)
		return 0;
	for (int stage = 0; stage < STAGES; stage++)
		for (int phase = 0; phase < PHASES; phase++)
			if (request->path.phase_ns[stage][phase])
				atomic_add(&bucket->phase_ns[stage][phase],
					   sign * request->path.phase_ns[stage][phase]);
	return request->path.causes[0].cause ? add_causes(request, sign) : 0;
}

int time_from_read(struct request *request, struct thread *thread, __u64 now_ns)
{
	if (!request || !thread)
		return 0;
	date_request(request, now_ns);
	if (requests_held(thread) > 0)
		return end_work(COST_TIMING, now_ns);

	const struct thread_totals *totals = &thread->totals;
	struct times_at_read *times = &thread->at_read;

	times->read_ns = request->start.read_ns;
	times->running_ns = totals->running_ns + in_window_ns(thread->since_ns, now_ns);
	times->runnable_ns = totals->runnable_ns;
	times->throttled_ns = totals->throttled_ns;
	__builtin_memcpy(times->wait_ns, totals->wait_ns[ROLE_ON_PATH], sizeof(times->wait_ns));
	return end_work(COST_TIMING, now_ns);
}

static __always_inline void measure(struct request *request, struct thread *thread, __u64 now_ns)
{
	date_request(request, now_ns);
	request->answered_ns = max_u64(now_ns, request->start.read_ns);
	request->key.process_id = thread->totals.process_id;
	request->straight = thread->since_ns <= request->start.arrived_ns;
	if (request->straight)
		return;
	forget_phases(request);
	trace_path(request, thread, request->start.arrived_ns, now_ns);
}

int count_timed(struct request *request, struct thread *thread, __u64 now_ns, __u32 is_apart)
{
	if (!request || !thread)
		return 0;

	struct stand_in *stand_in = stand_in_for(thread, &request->key);
	__u64 began_ns = bpf_ktime_get_ns();

	measure(request, thread, now_ns ?: began_ns);
	if (!is_apart && stands_for(stand_in, &request->key)) {
		request->extra_weight = take_untimed(stand_in);
		request->bytes += stand_in->untimed_bytes;
		stand_in->untimed_bytes = 0;
	} else if (!is_apart) {
		settle_stand_in(stand_in);
	}
	record_request(request, 1);
	if (!is_apart)
		stand_in->key = request->key;
	if (request->start.arrived_ns < window.start_ns) {
		tally(TALLY_CUT_AT_START, 1);
		tally(TALLY_IN_FLIGHT_OFFSET_NS, request->start.arrived_ns - window.start_ns);
	}
	return end_work(COST_TIMING, began_ns);
}

int request_answer(struct request *request, struct thread *thread, __u64 now_ns)
{
	if (request && thread)
		count_answer(request, thread, now_ns);
	return 0;
}

/* Its later writes have made a slow request of one that was only counted. */
static __always_inline void time_after_all(struct request *request, struct thread *thread,
					   __u64 first_writer)
{
	struct thread *counter = thread_at(first_writer);

	if (!counter)
		return;
	atomic_add(&stand_in_for(counter, &request->key)->settled, 1);
	measure(request, thread, bpf_ktime_get_ns());
	record_request(request, 1);
	tally(TALLY_IN_FLIGHT_OFFSET_NS, request->start.read_ns - request->answered_ns);
}

int request_extend(struct request *request, struct thread *thread, __u64 first_writer)
{
	if (!request || !thread || !request->counted || !window_is_open())
		return 0;
	if (!request->start.read_ns) {
		if (is_slow(request))
			time_after_all(request, thread, first_writer);
		return 0;
	}

	const struct request_start *start = &request->start;
	__u64 from_ns = request->answered_ns, now_ns = bpf_ktime_get_ns();

	if (now_ns <= from_ns)
		return 0;
	if (is_slow(request))
		request->extra_weight = 0; /* the others stay where they are */
	record_request(request, -1);
	if (request->straight && thread->since_ns > from_ns) {
		forget_phases(request);
		request->path.phase_ns[STAGE_QUEUED][PHASE_RUNNING] =
			start->read_ns - start->arrived_ns;
		request->path.phase_ns[STAGE_SERVED][PHASE_RUNNING] = from_ns - start->read_ns;
	}
	if (!request->straight)
		trace_path(request, thread, from_ns, now_ns);
	request->answered_ns = now_ns;
	record_request(request, 1);
	tally(TALLY_IN_FLIGHT_OFFSET_NS, (from_ns - now_ns) * (1 + request->extra_weight));
	return end_work(COST_TIMING, now_ns);
}

int request_abandon(struct request *request, __u64 now_ns)
{
	if (!request || !request->start.reader)
		return 0;
	tally(TALLY_IN_FLIGHT_OFFSET_NS, in_window_ns(arrival_of(&request->start, now_ns), now_ns));
	release(request, NULL);
	return 0;
}

int request_count_partial(struct request *request, struct thread *thread)
{
	if (!request || !thread || !window_is_open())
		return 0;
	request->key.process_id = thread->totals.process_id;
	forget_phases(request);
	record_request(request, 1);
	tally(TALLY_CUT_AT_START, 1);
	tally(TALLY_IN_FLIGHT_OFFSET_NS, request->start.arrived_ns - request->answered_ns);
	return 0;
}
