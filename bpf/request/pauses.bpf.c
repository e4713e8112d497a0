/*
 * Pauses in service. A gap between two replies of a thread is a pause for as long as a request
 * waited in it, which only the replies after it can tell, and those come in any order.
 */
#include "bpf/request/request.h"

struct pause pauses[KEPT_PAUSES] SEC(".bss");
struct long_turn long_turns[KEPT_TURNS] SEC(".bss");

PER_CPU(struct request) pause_walks SEC(".maps");

/*
 * The earliest that it can have been, so that no pause is taken for shorter than it was. Nothing is
 * known of the replies before the window.
 */
static __always_inline __u64 start_of_jiffy(__u64 jiffy, __u64 now_ns)
{
	__u64 ago_ns = (bpf_jiffies64() - jiffy + 1) * settings.jiffy_ns;

	return max_u64(now_ns - min_u64(ago_ns, now_ns), min_u64(window.start_ns, now_ns));
}

int note_reply_gap(struct thread *thread, __u64 now_ns)
{
	if (!thread)
		return 0;

	__u64 silent_from_ns = start_of_jiffy(request_control.replied_jiffy, now_ns);

	thread->gap = (struct reply_gap){
		.from_ns = start_of_jiffy(thread->totals.replied_jiffy, now_ns),
		.to_ns = now_ns,
		.to_jiffy = this_jiffy(),
		.youngest_ns = FOREVER_NS,
	};
	if (may_run_loop(thread))
		thread->gap.turn_from_ns = max_u64(thread->gap.from_ns, thread->polled_ns);
	if (now_ns - silent_from_ns >= LEAST_PAUSE_NS) {
		request_control.silent_from_ns = silent_from_ns;
		request_control.silent_to_ns = now_ns;
	}
	return 0;
}

/* The longest phase of the walk, and the longest wait in it. */
__global int name_cause(struct pause *pause, struct request *walked)
{
	__u64 phase_ns = 0, cause_ns = 0;

	if (!pause || !walked)
		return 0;
	/* A late reply finds the pause gone from the thread's history: what was known stands. */
	if (walked->walk.at_ns >= pause->to_ns)
		return 0;
	pause->cause = 0;
	for (int phase = 0; phase < PHASES; phase++) {
		__u64 ns = walked->path.phase_ns[STAGE_QUEUED][phase] +
			   walked->path.phase_ns[STAGE_SERVED][phase];

		if (ns > phase_ns) {
			phase_ns = ns;
			pause->phase = phase;
		}
	}
	pause->parked = walked->walk.parked_phase && pause->phase == walked->walk.parked_phase;
	/* Lost among threads that wake each other, as Go's do, it has seen only their turns. */
	if (walked->walk.handed_over && pause->phase >= PHASE_RUNNING &&
	    walked->walk.at_ns > pause->from_ns + (pause->to_ns - pause->from_ns) / 2) {
		pause->phase = PHASE_RUNTIME;
		pause->parked = true;
	}
	for (int i = 0; i < REQUEST_CAUSES; i++) {
		const struct cause_share *share = &walked->path.causes[i];
		__u64 ns = share->ns[STAGE_QUEUED] + share->ns[STAGE_SERVED];

		if (share->phase == pause->phase && ns > cause_ns) {
			cause_ns = ns;
			pause->cause = share->cause;
		}
	}
	return 0;
}

/* From when on the whole target answered nothing either; 0 unless that was for long. */
static __always_inline __u64 silent_from(const struct reply_gap *gap)
{
	__u64 from_ns = max_u64(gap->waited_from_ns, request_control.silent_from_ns);

	return min_u64(gap->to_ns, request_control.silent_to_ns) >= from_ns + LEAST_PAUSE_NS
		       ? from_ns
		       : 0;
}

static __always_inline struct pause *record_of(const struct reply_gap *gap)
{
	return &pauses[(gap->pause - 1) & (KEPT_PAUSES - 1)];
}

/* A loop that yields often also goes long without a reply, but it reads what comes meanwhile. */
__global int note_long_turn(struct request *request, struct thread *thread)
{
	if (!request || !thread || !thread->gap.turn_from_ns)
		return 0;

	struct reply_gap *gap = &thread->gap;
	__u64 turn_ns = gap->to_ns - min_u64(gap->turn_from_ns, gap->to_ns);

	if (turn_ns < LEAST_TURN_NS ||
	    request->start.read_ns < request->start.arrived_ns + turn_ns / 2)
		return 0;
	long_turns[__sync_fetch_and_add(&request_control.turn_count, 1) & (KEPT_TURNS - 1)] =
		(struct long_turn){ gap->turn_from_ns, gap->to_ns, thread->totals.process_id,
				    thread->totals.tid };
	gap->turn_from_ns = 0;
	return 0;
}

int note_held_request(struct request *request, struct thread *thread)
{
	struct request *walked = only_entry(&pause_walks);

	if (!request || !thread || !walked || request->in_parts ||
	    request->start.arrived_ns >= thread->gap.to_ns)
		return 0;

	struct reply_gap *gap = &thread->gap;
	__u64 from_ns = max_u64(gap->from_ns, request->start.arrived_ns);
	bool is_long = gap->to_ns - from_ns >= LEAST_PAUSE_NS;

	note_long_turn(request, thread);
	gap->requests++;
	gap->youngest_ns = min_u64(gap->youngest_ns, gap->to_ns - from_ns);
	if (is_long && !gap->waited_from_ns) {
		tally(TALLY_PAUSES, 1);
		tally(TALLY_PAUSES_NS, gap->to_ns - from_ns);
	}
	if (is_long && (!gap->waited_from_ns || from_ns < gap->waited_from_ns)) {
		gap->waited_from_ns = from_ns;
		gap->read_ns = request->start.read_ns;
	}
	gap->quick_before += is_long && request->was_quick;
	/* If others were served and nothing stood behind it, it is a slow request and no more. */
	if (!gap->pause && gap->waited_from_ns && (gap->requests > 1 || silent_from(gap))) {
		gap->pause = __sync_fetch_and_add(&request_control.pause_count, 1) + 1;
		*record_of(gap) = (struct pause){ .to_ns = gap->to_ns,
						  .process_id = thread->totals.process_id,
						  .tid = thread->totals.tid,
						  .phase = PHASE_RUNTIME,
						  .parked = true };
	}

	struct pause *pause = record_of(gap);

	if (!gap->pause || pause->to_ns != gap->to_ns)
		return 0;
	pause->requests = gap->requests;
	pause->quick_before = gap->quick_before;
	pause->youngest_ns = gap->youngest_ns;
	if (pause->from_ns == gap->waited_from_ns)
		return 0;
	pause->from_ns = walked->start.arrived_ns = gap->waited_from_ns;
	pause->silent_from_ns = silent_from(gap);
	walked->start.read_ns = gap->read_ns;
	__builtin_memset(&walked->path, 0, sizeof(walked->path));
	trace_path(walked, thread, pause->from_ns, pause->to_ns);
	return name_cause(pause, walked);
}
