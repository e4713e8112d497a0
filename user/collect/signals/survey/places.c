#include "collect/signals/survey/places.h"

#include <math.h>
#include <sys/param.h>

#include "profile/backlog.h"
#include "profile/waits.h"

#define MOST_PLACES 256
#define FELL_ASLEEP_WITHIN_NS (100 * NS_PER_MS) /* of a request's arrival */
#define LOOK_BACK_NS NS_PER_S			/* at what a running thread computes */

/* For a thread that took its request before perfbpf came. */
static bool slept_on_arrival(const struct survey_records *records,
			     const struct survey_record *thread)
{
	return thread->thread.waits && !thread->thread.polls &&
	       vec_find(each, &records->sockets,
			each->process_id == thread->process_id && each->kind == RECORD_UNANSWERED &&
				!each->socket.was_read &&
				each->socket.attention < ATTENTION_POLLER &&
				(uint64_t)llabs((long long)(each->socket.age_ns -
							    thread->thread.asleep_ns)) <
					FELL_ASLEEP_WITHIN_NS);
}

static void place_waiting(struct thread_place *place, const struct thread_record *thread,
			  const struct reading *reading)
{
	place->phase = thread->reason;
	place->seconds = (double)MAX(thread->state_ns, thread->asleep_ns) / NS_PER_S;
	place->for_work = thread->for_work;
	place->wait = reading->wait_of_cause[thread->cause % CAUSES];

	const struct wait *wait = wait_at(reading->profile, place->wait);

	if (!wait)
		return;
	place->phase = wait_reason_of(wait);
	place->syscall = wait->syscall;
	place->object = wait->object;
	place->function = wait->function;
	place->file = wait->file;
	place->line = wait->line;
}

static void place_running(struct thread_place *place, const struct survey_record *record,
			  const struct window *window, const struct reading *reading,
			  uint64_t from_ns)
{
	struct moment_samples samples = sample_log_find(&window->samples, record->process_id,
							record->thread.tid, from_ns, UINT64_MAX);
	const struct frame *frame = moment_frame(&samples, reading->names, reading->profile);

	place->phase = samples.len ? PHASE_RUNNING : PHASE_RUNNABLE;
	place->seconds = NAN;
	if (!frame)
		return;
	place->function = frame->function;
	place->file = frame->file;
	place->line = frame->line;
}

COMPARISON(likeliest_first, struct thread_place,
	   DESCENDING(a->has_request, b->has_request) ?: DESCENDING(a->serves, b->serves) ?: ASCENDING(a->for_work, b->for_work) ?: ASCENDING(a->tid, b->tid))

void places_report(const struct survey_records *records, const struct window *window,
		   struct reading *reading)
{
	struct profile *profile = reading->profile;
	double open_ns =
		fmax(backlog_open(&profile->backlog).oldest_s, profile->backlog.stopped_s) *
		NS_PER_S;
	uint64_t from_ns = records->now_ns - (uint64_t)fmin(open_ns, LOOK_BACK_NS);

	if (open_ns < LEAST_PAUSE_NS || profile->target.kind == TARGET_SYSTEM)
		return;
	vec_for_each(record, &records->threads) {
		const struct thread_record *thread = &record->thread;
		struct thread_place *place = vec_push(&profile->places);

		*place = (struct thread_place){
			.pid = PID_OF(record->process_id),
			.tid = thread->tid,
			.name = profile_textf(profile, "%.*s", NAME_SIZE, thread->name),
			.wait = NO_WAIT,
			.has_request = thread->has_request || slept_on_arrival(records, record),
			.serves = thread->serves,
			.stopped = thread->stopped,
		};
		if (thread->waits)
			place_waiting(place, thread, reading);
		else
			place_running(place, record, window, reading, from_ns);
	}
	vec_sort(&profile->places, likeliest_first);
	profile->places.len = MIN(profile->places.len, MOST_PLACES);
}
