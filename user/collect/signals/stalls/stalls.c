/* Pauses in service. The kernel records each thread's; those that begin or end together are one. */
#include <stdlib.h>
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "collect/window/signal.h"
#include "profile/waits.h"

#define SETTLED_AFTER_NS (500 * NS_PER_MS) /* until then, later replies may amend a record */
#define MOST_PAUSES 8192
#define MOST_STALLS 256
#define TOGETHER 0.25 /* within this share of its length */
/* If that many requests come with a pause, pauses are how the server works. */
#define ORDINARY_SHARE 0.2
#define TIMES_ORDINARY 3
/* A long poll is released by an event, which most often is a request that has only just come. */
#define FRESH_NS (5 * NS_PER_MS)

struct sampled_pause {
	struct pause pause;
	struct moment_samples samples;
};

struct stalls_state {
	uint64_t taken; /* of the kernel's records */
	int64_t lost;
	VEC(struct sampled_pause) pauses;
};

static uint64_t length_ns(const struct pause *pause)
{
	return pause->to_ns - pause->from_ns;
}

/* A thread that is free, or has nothing else to do, holds up service only if all others do. */
static bool needs_silence(const struct pause *pause)
{
	return pause->parked || pause->requests <= 1;
}

/* Requests that are parked while the server idles have stalled only if nothing else explains it. */
static bool holds_up_service(const struct pause *pause)
{
	if (!pause->from_ns || (needs_silence(pause) && !pause->silent_from_ns))
		return false;
	return pause->phase != PHASE_RUNTIME ||
	       (pause->quick_before > 1 && pause->youngest_ns >= FRESH_NS);
}

COMPARISON(longest_pause_first, struct sampled_pause,
	   DESCENDING(length_ns(&a->pause), length_ns(&b->pause)))

static void keep(struct stalls_state *state, struct window *window, const struct pause *pause)
{
	if (state->pauses.len == MOST_PAUSES) {
		vec_sort(&state->pauses, longest_pause_first);
		state->pauses.len /= 2;
		state->lost += MOST_PAUSES / 2;
	}

	struct sampled_pause *kept = vec_push(&state->pauses);

	kept->pause = *pause;
	if (needs_silence(pause))
		kept->pause.from_ns = pause->silent_from_ns;

	uint64_t start_ns = window->bpf->bss->window.start_ns;

	stall_times_add(&window->stacks.stalls,
			(struct stall_time){ (int64_t)(kept->pause.from_ns - start_ns),
					     (int64_t)(pause->to_ns - start_ns), pause->cause });
	if (pause->phase == PHASE_RUNNING)
		kept->samples = sample_log_find(&window->samples, pause->process_id, pause->tid,
						pause->from_ns, pause->to_ns);
}

static void take_pauses(struct stalls_state *state, struct window *window, uint64_t until_ns)
{
	struct perfbpf_bpf__bss *bss = window->bpf->bss;
	uint64_t count = bss->request_control.pause_count;

	if (count - state->taken > KEPT_PAUSES) {
		state->lost += (int64_t)(count - state->taken - KEPT_PAUSES);
		state->taken = count - KEPT_PAUSES;
	}
	for (; state->taken < count; state->taken++) {
		struct pause *pause = &bss->pauses[state->taken % KEPT_PAUSES];

		/* A record has its number a moment before its contents. */
		if ((pause->to_ns > until_ns || (!pause->from_ns && until_ns != UINT64_MAX)) &&
		    count - state->taken < KEPT_PAUSES / 2)
			return;
		/* The hooks run a moment before the window, and take any queue for a pause then. */
		if (pause->to_ns > bss->window.start_ns && holds_up_service(pause))
			keep(state, window, pause);
		*pause = (struct pause){ 0 };
	}
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	(void)now_ns;
	take_pauses(self->state, self->window, kernel_clock_ns() - SETTLED_AFTER_NS);
	return NEVER_NS;
}

/* Before any signal reads: those that time stacks need the last stalls too. */
static void stop(struct signal_instance *self)
{
	take_pauses(self->state, self->window, UINT64_MAX);
}

static void place_stall(struct stall *stall, const struct sampled_pause *kept,
			const struct reading *reading)
{
	const struct frame *frame = moment_frame(&kept->samples, reading->names, reading->profile);

	stall->wait =
		kept->pause.cause ? reading->wait_of_cause[kept->pause.cause % CAUSES] : NO_WAIT;

	const struct wait *wait = wait_at(reading->profile, stall->wait);

	if (wait) {
		stall->function = wait->function;
		stall->file = wait->file;
		stall->line = wait->line;
	} else if (frame) {
		stall->function = frame->function;
		stall->file = frame->file;
		stall->line = frame->line;
	}
}

static bool is_part_of(const struct pause *longer, const struct pause *pause)
{
	int64_t apart_ns = MIN(llabs((int64_t)(longer->from_ns - pause->from_ns)),
			       llabs((int64_t)(longer->to_ns - pause->to_ns)));

	return (double)apart_ns <= TOGETHER * (double)MIN(length_ns(longer), 2 * length_ns(pause));
}

/* Leaves the longest of each stall's pauses, with all their requests. Returns how many went. */
static size_t merge_pauses(struct stalls_state *state)
{
	size_t count = state->pauses.len;

	vec_sort(&state->pauses, longest_pause_first);
	state->pauses.len = 0;
	for (size_t i = 0; i < count; i++) {
		const struct sampled_pause *next = &state->pauses.items[i];
		struct sampled_pause *whole =
			vec_find(each, &state->pauses, is_part_of(&each->pause, &next->pause));

		if (whole)
			whole->pause.requests += next->pause.requests;
		else
			state->pauses.items[state->pauses.len++] = *next;
	}
	return count - state->pauses.len;
}

/* The threads that one stall held up count as one pause, and as one request. */
static double least_stall_ns(const struct reading *reading, double merged)
{
	double all = (double)reading->counts.tallies[TALLY_PAUSES], pauses = all - merged;

	if (pauses < 2 ||
	    pauses < ORDINARY_SHARE * ((double)reading->profile->requests.count - merged))
		return 0;
	return TIMES_ORDINARY * (double)reading->counts.tallies[TALLY_PAUSES_NS] / all;
}

static void read_stalls(struct signal_instance *self, struct reading *reading)
{
	struct stalls_state *state = self->state;
	struct profile *profile = reading->profile;
	uint64_t start_ns = self->window->bpf->bss->window.start_ns;
	double least_ns = least_stall_ns(reading, (double)merge_pauses(state));

	vec_for_each(kept, &state->pauses) {
		const struct pause *pause = &kept->pause;
		double ms = (double)length_ns(pause) / NS_PER_MS;

		if ((double)length_ns(pause) < least_ns ||
		    (pause->parked && ms < TIMES_ORDINARY * profile->requests.response_ms.p50))
			continue;
		if (profile->stalls.len == MOST_STALLS) {
			state->lost++;
			continue;
		}

		struct stall *stall = vec_push(&profile->stalls);

		*stall = (struct stall){ (double)(int64_t)(pause->from_ns - start_ns) / NS_PER_S,
					 ms,
					 pause->requests,
					 pause->phase,
					 .pid = PID_OF(pause->process_id),
					 .tid = pause->tid };
		place_stall(stall, kept, reading);
	}
	/* Of a server whose pauses are ordinary, only such were dropped. */
	profile_lost(profile, "stalls", least_ns > 0 ? 0 : state->lost);
}

static void close_stalls(struct signal_instance *self)
{
	struct stalls_state *state = self->state;

	vec_free(&state->pauses);
}

const struct signal stalls_signal = {
	.state_size = sizeof(struct stalls_state),
	.step = step,
	.stop = stop,
	.read = read_stalls,
	.close = close_stalls,
};
