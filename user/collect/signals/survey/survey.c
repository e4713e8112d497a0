/* The state of the target's sockets and threads: what waits, for how long, and what is turned away.
 */
#include <sys/param.h>

#include "collect/kernel/peers.h"
#include "collect/signals/survey/places.h"
#include "util/clock.h"

#define SURVEY_EVERY_NS (200 * NS_PER_MS)
#define SURVEY_SHARE 0.002 /* of a core */
#define MOST_SURVEYS 256
#define MOST_SLOW_CLIENTS 64

struct stuck_reply {
	uint64_t address;
	struct peer peer;
	uint64_t ns, seen_ns;
	int64_t bytes;
};

struct survey_state {
	struct survey_records records;
	listener_list listeners;
	usual_time_list usual;
	struct allowance allowance;
	uint64_t due_ns, every_ns;
	VEC(struct survey) series;
	VEC(struct stuck_reply) stuck_replies;
};

static int attach(struct signal_instance *self, struct error *err)
{
	struct survey_state *state = self->state;

	state->allowance = CPU_ALLOWANCE(SURVEY_SHARE, 0);
	state->every_ns = SURVEY_EVERY_NS;
	if (survey_records_open(&state->records, self->window->bpf, err))
		return -1;
	/* It tells the hooks where the target listens. */
	survey_records_take(&state->records, self->window->bpf, false);
	return 0;
}

static void add_to_series(struct survey_state *state, const struct window *window)
{
	const struct survey_records *records = &state->records;
	struct survey survey = {
		.at_s = (double)(records->now_ns - window->bpf->bss->window.start_ns) / NS_PER_S,
		.connections =
			(int64_t)vec_sum(each, &records->processes, each->process.connections),
		.processes = (int64_t)records->processes.len,
		.busy_threads = (int64_t)vec_sum(
			each, &records->threads,
			each->thread.serves && !(each->thread.waits && each->thread.for_work)),
	};
	int64_t others = 0;
	int64_t *const counts[] = { &others,	  &survey.unaccepted, &survey.unread,
				    &survey.held, &survey.parked,     &survey.upstream };

	vec_for_each(record, &records->sockets)
		*counts[request_state_of(records, record)] += requests_in(record);
	if (state->series.len == MOST_SURVEYS) {
		state->series.len /= 2;
		for (size_t i = 0; i < state->series.len; i++)
			state->series.items[i] = state->series.items[2 * i];
		state->every_ns *= 2;
	}
	*vec_push(&state->series) = survey;
}

static void note_stuck_replies(struct survey_state *state, uint64_t passed_ns)
{
	vec_for_each(record, &state->records.sockets) {
		const struct socket_record *socket = &record->socket;

		if (record->kind != RECORD_UNSENT)
			continue;

		struct stuck_reply *reply = vec_find(each, &state->stuck_replies,
						     each->address == socket->address &&
							     each->peer.port == socket->peer.port);

		if (!reply && state->stuck_replies.len == MOST_SLOW_CLIENTS)
			reply = vec_find(each, &state->stuck_replies, !each->ns);
		else if (!reply)
			reply = vec_push(&state->stuck_replies);
		if (!reply)
			continue;
		if (reply->address != socket->address || reply->peer.port != socket->peer.port)
			*reply = (struct stuck_reply){ .address = socket->address,
						       .peer = socket->peer };
		/* Any large reply can be found waiting now and then. */
		reply->ns += reply->seen_ns + passed_ns == state->records.now_ns ? passed_ns : 0;
		reply->seen_ns = state->records.now_ns;
		reply->bytes = socket->is_unix ? UNKNOWN_COUNT : MAX(reply->bytes, socket->count);
	}
}

static void take_survey(struct signal_instance *self, bool is_last)
{
	struct survey_state *state = self->state;
	struct window *window = self->window;
	uint64_t earlier_ns = MAX(state->records.now_ns, window->bpf->bss->window.start_ns);

	survey_records_take(&state->records, window->bpf, is_last);
	listeners_update(&state->listeners, &state->records);
	if (window->endless)
		return;
	add_to_series(state, window);
	note_stuck_replies(state, state->records.now_ns - MIN(earlier_ns, state->records.now_ns));
}

/* An endless window has one at each of its intervals, and needs no more. */
static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct survey_state *state = self->state;

	if (now_ns < state->due_ns)
		return state->due_ns;

	uint64_t began_ns = thread_cpu_ns();

	allowance_wait_ns(&state->allowance, now_ns);
	take_survey(self, false);
	allowance_spend_cpu(&state->allowance, began_ns);
	state->due_ns = now_ns + MAX((uint64_t)jitter((double)state->every_ns, 0.25),
				     allowance_wait_ns(&state->allowance, now_ns));
	if (self->window->endless)
		state->due_ns = NEVER_NS;
	return state->due_ns;
}

static void settle(struct signal_instance *self, enum pass pass)
{
	if (pass == PASS_CLOSE || self->window->shows_intervals)
		take_survey(self, pass == PASS_CLOSE);
}

static void report_backlog(struct signal_instance *self, struct reading *reading, bool is_interval)
{
	struct survey_state *state = self->state;

	backlog_report(
		&(struct backlog_source){ &state->records, &state->listeners, &state->usual,
					  (double)self->window->bpf->rodata->settings.jiffy_ns /
						  NS_PER_S,
					  is_interval },
		reading);
}

static void read_interval(struct signal_instance *self, struct reading *reading)
{
	struct survey_state *state = self->state;

	if (!reading->for_caller)
		return;
	report_backlog(self, reading, true);
	listeners_restart(&state->listeners, self->window->endless);
}

COMPARISON(longest_first, struct slow_client, DESCENDING(a->seconds, b->seconds))

static void read_survey(struct signal_instance *self, struct reading *reading)
{
	struct survey_state *state = self->state;
	struct profile *profile = reading->profile;

	report_backlog(self, reading, false);
	places_report(&state->records, self->window, reading);
	vec_for_each(survey, &state->series)
		*vec_push(&profile->surveys) = *survey;
	vec_for_each(reply, &state->stuck_replies)
		if (reply->ns)
			*vec_push(&profile->slow_clients) =
				(struct slow_client){ peer_text(&reply->peer, profile),
						      (double)reply->ns / NS_PER_S, reply->bytes };
	vec_sort(&profile->slow_clients, longest_first);
}

static void close_survey(struct signal_instance *self)
{
	struct survey_state *state = self->state;

	survey_records_close(&state->records);
	vec_free(&state->listeners);
	vec_free(&state->usual);
	vec_free(&state->series);
	vec_free(&state->stuck_replies);
}

const struct signal survey_signal = {
	.state_size = sizeof(struct survey_state),
	.attach = attach,
	.step = step,
	.settle = settle,
	.read_interval = read_interval,
	.read = read_survey,
	.close = close_survey,
};
