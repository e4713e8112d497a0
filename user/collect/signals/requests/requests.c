/* Requests: round trips on accepted sockets, or what --request marks. */
#include <sys/param.h>

#include "collect/kernel/map_walk.h"
#include "collect/signals/requests/growth.h"
#include "collect/signals/requests/markers.h"
#include "collect/signals/requests/traffic.h"
#include "collect/window/signal.h"

#define TIMING_GAP_NS NS_PER_MS
#define SLOW_NS (8 * NS_PER_MS)
#define LEAST_SLOW_JIFFIES 2	  /* one can pass in no time */
#define MOST_UNCOUNTED_SHARE 0.01 /* of the window, for --request */

struct requests_state {
	struct markers *markers; /* NULL for sockets */
	struct request_table table;
	struct request_growth growth;
	bool is_sampled; /* the timing of quick ones, even without --max-overhead */
};

static int open_requests(struct signal_instance *self, struct error *err)
{
	const struct request_settings *settings = self->settings;
	struct requests_state *state = self->state;

	state->markers = settings->marker ? markers_parse(settings->marker, err) : NULL;
	return settings->marker && !state->markers ? -1 : 0;
}

static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	const struct requests_state *state = self->state;

	self->window->bpf->bss->request_control.timing_gap_ns =
		state->is_sampled || halvings ? TIMING_GAP_NS << halvings : 0;
}

static void configure(struct signal_instance *self)
{
	const struct request_settings *settings = self->settings;
	struct requests_state *state = self->state;
	const struct window *window = self->window;

	if (state->markers)
		markers_configure(state->markers, window->bpf);
	else
		programs_enable_sockets(window->bpf, &window->features);
	window->bpf->rodata->counts_marked_calls = state->markers;

	struct request_control *control = &window->bpf->bss->request_control;

	state->is_sampled = settings->timing == TIMING_MODE_AUTO
				    ? !window->target.program
				    : settings->timing == TIMING_MODE_SAMPLED;
	set_rate(self, 0);
	control->slow_jiffies =
		MAX(SLOW_NS / window->bpf->rodata->settings.jiffy_ns, LEAST_SLOW_JIFFIES);
}

static int attach(struct signal_instance *self, struct error *err)
{
	struct requests_state *state = self->state;

	return state->markers ? markers_attach(state->markers, self->window, err) : 0;
}

/* They would be divided by a window that went on without them. False until that has closed. */
static bool lacks_markers(const struct signal_instance *self)
{
	const struct requests_state *state = self->state;
	const struct window_times *times = &self->window->bpf->bss->window;

	return state->markers &&
	       (double)self->window->outage.total_ns >
		       MOST_UNCOUNTED_SHARE * (double)(times->end_ns - times->start_ns);
}

static void take_growth(struct signal_instance *self, struct thread_table *threads)
{
	struct requests_state *state = self->state;
	struct batches *batches = &self->window->batches;

	request_growth_take(&state->growth, self->window->bpf, threads);
	request_table_add_batches(&state->growth.table, threads, batches, true);
	batches_clear(&batches->interval);
}

static void drain(struct signal_instance *self, struct thread_table *threads, bool all)
{
	struct requests_state *state = self->state;

	request_table_drain(&state->table, self->window->bpf, threads, all);
	request_table_add_batches(&state->table, threads, &self->window->batches, false);
}

static void take_exits(struct signal_instance *self)
{
	struct requests_state *state = self->state;
	struct window *window = self->window;

	take_growth(self, &window->growth.threads);
	if (!lacks_markers(self))
		drain(self, &window->threads, false);
	thread_table_for_each(member, &window->threads)
		if (member->exited)
			batches_forget_process(&window->batches, member->id);
	if (window->endless)
		request_table_free(&state->table);
}

static void report(const struct signal_instance *self, const struct request_table *table,
		   struct profile *profile)
{
	const struct requests_state *state = self->state;
	const struct perfbpf_bpf *bpf = self->window->bpf;

	request_table_report(table, bpf, profile);
	profile->requests.timed_from_ms =
		profile->requests.untimed ? (double)bpf->bss->request_control.slow_jiffies *
						    bpf->rodata->settings.jiffy_ns / NS_PER_MS
					  : 0;
	profile->requests.source = state->markers ? markers_source(state->markers) : SOURCE_SOCKETS;
}

static void read_interval(struct signal_instance *self, struct reading *reading)
{
	struct requests_state *state = self->state;
	struct window *window = self->window;
	const struct bpf_map *ports = window->bpf->maps.ports;

	take_growth(self, reading->threads);
	report(self, &state->growth.table, reading->profile);
	traffic_report_counts(&reading->counts, reading->profile);
	request_table_free(&state->growth.table);
	/* Ports are never forgotten. */
	if (window->endless)
		window->needs_restart |= map_count(ports) > bpf_map__max_entries(ports) / 4 * 3;
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	return reading_cost_ns(self, reading, COST_TIMING);
}

static void read_requests(struct signal_instance *self, struct reading *reading)
{
	struct requests_state *state = self->state;
	struct window *window = self->window;
	struct profile *profile = reading->profile;

	if (lacks_markers(self)) {
		request_table_free(&state->table);
		profile_unavailable(profile, "requests", outage_cause(&window->outage));
	} else {
		drain(self, reading->threads, true);
	}
	report(self, &state->table, profile);
	if (state->markers)
		markers_report(state->markers, window, profile);
	traffic_report(window->bpf, &reading->counts, profile);
	profile->evidence.in_flight_offset_s += state->table.uncounted_ms / MS_PER_S;
}

static void close_requests(struct signal_instance *self)
{
	struct requests_state *state = self->state;

	markers_free(state->markers);
	request_table_free(&state->table);
	request_growth_free(&state->growth);
}

const struct signal requests_signal = {
	.state_size = sizeof(struct requests_state),
	.open = open_requests,
	.configure = configure,
	.attach = attach,
	.take_exits = take_exits,
	.read_interval = read_interval,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "timing", "the timing of quick requests" },
	.read = read_requests,
	.close = close_requests,
};
