/*
 * Splits a request's time by walking back from its reply through the answering thread's recent
 * off-CPU intervals. Where that thread only waited for another to finish, the walk goes on in the
 * other. Each step is a global function, which the verifier checks once however often a loop calls
 * it.
 */
#include "bpf/offcpu/cause.h"
#include "bpf/request/request.h"

#define MAX_HANDOVERS 8
#define HELPER_MEMORY_NS NS_PER_S
/* A thread that sleeps on for longer has chosen to leave the request unread. */
#define LONGEST_WAKE_NS (2ULL * settings.jiffy_ns)

/* Gives the time from `from_ns` up to the walk's position to `phase`, and moves back there. */
static __always_inline void charge_phase(struct request *request, __u64 phase, __u64 from_ns)
{
	struct walk *walk = &request->walk;
	__u64 to_ns = walk->at_ns, parked_phase = walk->parked_phase;

	from_ns = max_u64(from_ns, walk->until_ns);
	if (from_ns >= to_ns)
		return;
	walk->at_ns = from_ns;

	__u64 read_ns = min_u64(max_u64(request->start.read_ns, from_ns), to_ns);
	__u64 served_ns = to_ns - read_ns;

	/* Between two parks, an event loop works for all the requests that it holds. */
	if (parked_phase && walk->sharers > 1) {
		__u64 own_ns = served_ns / walk->sharers;

		request->path.phase_ns[STAGE_SERVED][bounded(parked_phase, PHASES)] +=
			served_ns - own_ns;
		served_ns = own_ns;
	}
	request->path.phase_ns[STAGE_SERVED][bounded(phase, PHASES)] += served_ns;
	request->path.phase_ns[STAGE_QUEUED][bounded(phase, PHASES)] += read_ns - from_ns;
}

/*
 * Of workers that finish together, only the first wakes the thread that answers, and so only it is
 * on a path. The others become known by waiting where it did.
 */
static __always_inline void note_helpers_cause(__u32 index)
{
	struct cause *cause = index >= FIRST_CAUSE ? value_at(&causes, index) : NULL;

	if (cause && cause->role == ROLE_ASIDE && !construct_is_runtimes_own(cause->construct))
		cause->is_helpers = true;
}

/* Notes the cause of the wait that reaches back to `from_ns`. The smallest of too many yields. */
__global int charge_cause(struct request *request, __u32 cause, __u32 phase, __u64 from_ns)
{
	if (!request || !cause || phase >= WAIT_REASONS)
		return 0;

	__u64 to_ns = request->walk.at_ns, least_ns = FOREVER_NS, chosen = 0;

	if (request->walk.handed_over)
		note_helpers_cause(cause);
	from_ns = min_u64(max_u64(from_ns, request->walk.until_ns), to_ns);
	for (int i = 0; i < REQUEST_CAUSES; i++) {
		const struct cause_share *share = &request->path.causes[i];
		__u64 ns = share->cause == cause
				   ? 0
				   : share->ns[STAGE_QUEUED] + share->ns[STAGE_SERVED];

		if (ns < least_ns) {
			least_ns = ns;
			chosen = i;
		}
	}

	struct cause_share *share = &request->path.causes[bounded(chosen, REQUEST_CAUSES)];
	__u64 read_ns = min_u64(max_u64(request->start.read_ns, from_ns), to_ns);

	if (least_ns > to_ns - from_ns)
		return 0;
	if (share->cause != cause)
		*share = (struct cause_share){ .cause = cause, .phase = phase };
	share->ns[STAGE_QUEUED] += read_ns - from_ns;
	share->ns[STAGE_SERVED] += to_ns - read_ns;
	return 0;
}

/* A wait that a client ended says nothing of who had the work: ask who had it last. */
static __always_inline __u64 helper_during(const struct request *request,
					   const struct thread *thread,
					   const struct offcpu_interval *interval)
{
	if (interval->helper || !interval->parked || interval->upstream_open)
		return interval->helper;
	if (interval->woken_ns < request->start.read_ns + NS_PER_US ||
	    thread->last_helped_ns + HELPER_MEMORY_NS < request->start.arrived_ns)
		return 0;
	return thread->last_helper;
}

/* Returns whether to go on. */
__global int walk_interval(struct request *request, struct thread *thread, __u32 index)
{
	if (!request || !thread)
		return false;

	const struct offcpu_interval *interval = interval_at(thread, index);
	struct walk *walk = &request->walk;

	if (!interval->off_ns)
		return false;
	if (interval->off_ns >= walk->at_ns)
		return true;
	if (interval->on_ns)
		charge_phase(request, PHASE_RUNNING, interval->on_ns);
	if (interval->woken_ns)
		charge_phase(request, PHASE_RUNNABLE,
			     interval->woken_ns + interval->throttled * THROTTLED_UNIT_NS);
	if (interval->throttled)
		charge_phase(request, PHASE_THROTTLED, interval->woken_ns);
	if (walk->at_ns <= walk->until_ns)
		return false;

	/* Entering a wait in its middle, the walk cannot leave it for the thread that ends it. */
	if (walk->at_ns == interval->woken_ns) {
		walk->next_thread = helper_during(request, thread, interval);
		if (walk->next_thread)
			return false;
	}

	bool unfinished = !interval->woken_ns;
	bool parked = unfinished ? thread->wait.parks : interval->parked;
	__u32 phase = unfinished ? thread->wait.reason : interval->phase;

	bool unread = walk->at_ns <= request->start.read_ns;

	if (parked && unread && walk->at_ns < walk->until_ns + LONGEST_WAKE_NS) {
		phase = PHASE_RUNNABLE; /* it has arrived, and its thread is about to be woken */
	} else if (parked && request->awaits_client) {
		phase = walk->parked_phase = WAIT_NETWORK;
	} else if (parked) {
		phase = interval->upstream_open && walk->upstream_answered ? WAIT_NETWORK
									   : PHASE_RUNTIME;
		walk->parked_phase = phase;
	}
	charge_cause(request, unfinished ? thread->wait.cause : interval->cause, phase,
		     interval->off_ns);
	charge_phase(request, phase, interval->off_ns);
	return walk->at_ns > walk->until_ns;
}

__global int walk_thread(struct request *request, struct thread *thread)
{
	if (!request || !thread)
		return 0;

	__u32 newest = thread->newest_interval;

	request->walk.next_thread = 0;
	for (__u32 age = 0; age < OFFCPU_HISTORY; age++)
		if (!walk_interval(request, thread, newest - age))
			break;
	return 0;
}

/* The history is too short, but the thread has had only this request, so its totals tell. */
__global int split_by_totals(struct request *request, struct thread *thread, __u64 now_ns)
{
	if (!request || !thread || thread->at_read.read_ns != request->start.read_ns ||
	    request->start.read_ns < window.start_ns)
		return 0;
	const struct thread_totals *totals = &thread->totals;
	const struct times_at_read *then = &thread->at_read;
	__u64 *phase_ns = request->path.phase_ns[STAGE_SERVED];
	__u64 running_ns =
		totals->running_ns + in_window_ns(thread->since_ns, now_ns) - then->running_ns;
	__u64 ready_ns = totals->runnable_ns - then->runnable_ns, sum_ns = running_ns + ready_ns;

	for (int reason = 0; reason < WAIT_REASONS; reason++)
		sum_ns += totals->wait_ns[ROLE_ON_PATH][reason] - then->wait_ns[reason];
	/* It was parked for some of the time. */
	if (sum_ns < (now_ns - then->read_ns) / 16 * 15)
		return 0;
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		phase_ns[reason] = totals->wait_ns[ROLE_ON_PATH][reason] - then->wait_ns[reason];
	phase_ns[PHASE_RUNNING] = running_ns;
	phase_ns[PHASE_THROTTLED] = min_u64(totals->throttled_ns - then->throttled_ns, ready_ns);
	phase_ns[PHASE_RUNNABLE] = ready_ns - phase_ns[PHASE_THROTTLED];
	return 0;
}

int trace_path(struct request *request, struct thread *thread, __u64 from_ns, __u64 now_ns)
{
	if (!request || !thread)
		return 0;

	const struct process_state *process = process_of(thread);
	struct walk *walk = &request->walk;

	*walk = (struct walk){
		.at_ns = now_ns,
		.until_ns = from_ns,
		.sharers = requests_held(thread) > 0 ? requests_held(thread) : 1,
		.upstream_answered = process && process->upstream_done_ns > from_ns,
	};
	walk_thread(request, thread);
	for (int handovers = 0; handovers < MAX_HANDOVERS && walk->next_thread; handovers++) {
		struct thread *helper = thread_at(walk->next_thread);

		if (!helper)
			break;
		/* A pool that never runs dry is never woken: this is how it becomes known. */
		if (helper != thread && requests_held(helper) <= 0) {
			helper->totals.serves = true;
			if (helper->state != THREAD_WAITING || !helper->wait.parks)
				helper->helping = true;
		}
		walk->sharers = 1;
		walk->handed_over = true;
		walk_thread(request, helper);
	}
	/* Beyond the history, a request that was found parked stays parked since it was read. */
	if (walk->parked_phase)
		charge_phase(request, walk->parked_phase, request->start.read_ns);
	else if (walk->at_ns > max_u64(request->start.read_ns, from_ns) && !walk->handed_over &&
		 from_ns <= request->start.read_ns && requests_held(thread) == 1)
		split_by_totals(request, thread, now_ns);
	return 0;
}
