/* The steps of a request that are rare, or that markers take. */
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

int request_answer(struct request *request, struct thread *thread, __u64 now_ns)
{
	if (request && thread)
		count_answer(request, thread, now_ns);
	return 0;
}

int request_extend(struct request *request, struct thread *thread, __u64 now_ns)
{
	if (!request || !thread || !request->counted || !window_is_open())
		return 0;

	const struct request_start *start = &request->start;
	__u64 from_ns = request->answered_ns;

	if (now_ns <= from_ns)
		return 0;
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
	return 0;
}

int request_abandon(struct request *request, __u64 now_ns)
{
	if (!request || !request->start.reader)
		return 0;
	tally(TALLY_IN_FLIGHT_OFFSET_NS, in_window_ns(request->start.arrived_ns, now_ns));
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
