/* Endpoints: the names of requests, and what each name costs. */
#include <math.h>

#include "collect/kernel/clock.h"
#include "collect/signals/endpoints/gates.h"
#include "collect/signals/endpoints/rows.h"
#include "collect/signals/endpoints/tracer.h"
#include "collect/signals/endpoints/upstreams.h"
#include "util/units.h"

#define RING_BYTES (2U << 20)
#define CPUS_OF_A_RING 16
#define EXACT_RING_BYTES (16U << 20)
#define SWEEP_EVERY_NS (250 * NS_PER_MS)

struct endpoints {
	struct ring_buffer *ring; /* NULL if it is off */
	struct tracer tracer;
	struct gates gates;
	struct call_stacks call_stacks;
	uint64_t consume_until_ns, swept_ns;
	size_t own_marks; /* taken so far */
	bool sampled;
};

static bool is_on(const struct signal_instance *self)
{
	const struct request_settings *settings = self->settings;

	return settings->endpoints != ENDPOINTS_OFF && !settings->marker;
}

/* Beside what the probes of --tls cost, a sample would save nothing. */
static bool is_exact(const struct signal_instance *self)
{
	const struct request_settings *settings = self->settings;

	return settings->endpoints == ENDPOINTS_EXACT || settings->tls;
}

static void take_snapshot(void *context, const struct stack_record *record)
{
	struct signal_instance *self = context;
	struct endpoints *endpoints = self->state;

	if (record->subject.kind == SNAPSHOT_CALL)
		call_stacks_add(&endpoints->call_stacks, &self->window->stacks, record);
}

static void configure(struct signal_instance *self)
{
	const struct request_settings *settings = self->settings;
	struct endpoints *endpoints = self->state;
	struct window *window = self->window;

	tracer_init(&endpoints->tracer, &window->marks, &window->batches);
	call_stacks_init(&endpoints->call_stacks);
	if (!is_on(self))
		return;
	window->bpf->rodata->trace_settings =
		(struct trace_settings){ .enabled = true,
					 .has_plaintext = settings->tls,
					 .exact = is_exact(self),
					 .takes_stacks = !window->endless };
	ring_size_for_machine(window->bpf, window->bpf->maps.trace_events,
			      is_exact(self) ? EXACT_RING_BYTES : RING_BYTES, CPUS_OF_A_RING);
	window_listen(window, take_snapshot, self);
}

/* Those that user space has made up to then, which fall between the kernel side's events. */
static void take_own_marks(struct endpoints *endpoints, uint64_t until_ns)
{
	const struct marks *marks = endpoints->tracer.ledger.marks;

	while (endpoints->own_marks < marks->own.len &&
	       marks->own.items[endpoints->own_marks].time_ns <= until_ns)
		tracer_take(&endpoints->tracer, &marks->own.items[endpoints->own_marks++]);
}

static int on_event(void *context, void *data, size_t size)
{
	struct endpoints *endpoints = context;
	const struct trace_event *event = data;

	/* Two threads that shared a buffer can have left a length that is not this event's. */
	if (size < sizeof(*event) || size < sizeof(*event) + event->length)
		return 0;
	endpoints->sampled |= event->weight > 1 || event->stands_for > 1;
	gates_charge(&endpoints->gates, event);
	take_own_marks(endpoints, event->time_ns);
	tracer_take(&endpoints->tracer, event);
	if (event->kind == TRACE_READ)
		gates_note_pipelines(
			&endpoints->gates, event,
			title_book(&endpoints->tracer.ledger.titles.services, event->service)
				->batched_ns);
	/* libbpf reads for as long as records come, which at a high rate is for ever. */
	return event->time_ns > endpoints->consume_until_ns ? -EAGAIN : 0;
}

static void consume(struct endpoints *endpoints)
{
	endpoints->consume_until_ns = kernel_clock_ns();
	if (endpoints->ring)
		ring_buffer__consume(endpoints->ring);
	take_own_marks(endpoints, UINT64_MAX);
	endpoints->tracer.ledger.marks->own.len = endpoints->own_marks = 0;
}

static int attach(struct signal_instance *self, struct error *err)
{
	struct endpoints *endpoints = self->state;
	struct perfbpf_bpf *bpf = self->window->bpf;

	if (!is_on(self))
		return 0;
	endpoints->ring = ring_open(bpf->maps.trace_events, on_event, endpoints, err);
	if (!endpoints->ring)
		return -1;
	window_poll(self->window, ring_buffer__epoll_fd(endpoints->ring));
	endpoints->gates.jiffy_ns = bpf->rodata->settings.jiffy_ns;
	if (!is_exact(self))
		endpoints->gates.kernel = bpf->bss->trace_gates;
	return 0;
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct endpoints *endpoints = self->state;
	struct perfbpf_bpf *bpf = self->window->bpf;

	if (bpf->bss->trace_control.saw_splice && self->window->features.socket_tracepoints)
		hook_attach(&bpf->links.on_tcp_consumed, bpf->progs.on_tcp_consumed);
	consume(endpoints);
	gates_adjust(&endpoints->gates, endpoints->consume_until_ns);
	if (now_ns >= endpoints->swept_ns + SWEEP_EVERY_NS) {
		tracer_sweep(&endpoints->tracer, endpoints->consume_until_ns);
		endpoints->swept_ns = now_ns;
	}
	return endpoints->ring && !self->window->endless
		       ? window_next_reading_ns(self->window, now_ns)
		       : NEVER_NS;
}

static void settle(struct signal_instance *self, enum pass pass)
{
	(void)pass;
	consume(self->state);
}

static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	struct endpoints *endpoints = self->state;

	endpoints->gates.halvings = halvings;
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	return reading_cost_ns(self, reading, COST_TRACING);
}

static void stop(struct signal_instance *self)
{
	struct endpoints *endpoints = self->state;

	consume(endpoints);
	ring_buffer__free(
		endpoints->ring); /* before the naming of stacks, which needs most memory */
	endpoints->ring = NULL;
	tracer_sweep(&endpoints->tracer, UINT64_MAX);
	self->window->marks.closed = true;
}

static bool is_decoded(const struct endpoint *endpoint)
{
	return endpoint->kind == ENDPOINT_OTHER ||
	       (*endpoint->protocol && !text_is(endpoint->protocol, "tls"));
}

/* Returns each account's row, for the caller to free; or NULL if there are none. */
static int64_t *report(struct signal_instance *self, struct reading *reading)
{
	const struct request_settings *settings = self->settings;
	const struct endpoints *endpoints = self->state;
	struct requests *requests = &reading->profile->requests;

	requests->endpoints_mode = !is_on(self)		? ENDPOINTS_OFF
				   : endpoints->sampled ? ENDPOINTS_SAMPLED
							: ENDPOINTS_EXACT;
	if (!is_on(self) && requests->seen)
		profile_unavailable(reading->profile, "requests.endpoints",
				    settings->marker ? "only requests on sockets have names"
						     : "--endpoints off was given");
	if (!is_on(self) || !requests->seen)
		return NULL;
	int64_t *rows = rows_report(&endpoints->tracer.ledger, self->window->bpf, reading);

	upstreams_report(&endpoints->tracer.ledger, rows, &endpoints->call_stacks,
			 self->window->bpf, reading);
	if (2 * vec_sum(each, &requests->endpoints, is_decoded(each) ? (double)each->count : 0) >
	    (double)requests->count)
		requests->unit = UNIT_REQUESTS;
	return rows;
}

static void read_interval(struct signal_instance *self, struct reading *reading)
{
	struct endpoints *endpoints = self->state;

	if (!self->window->endless)
		return;
	free(report(self, reading));
	vec_free(&reading->endpoint_waits);
	ledger_clear(&endpoints->tracer.ledger);
	endpoints->sampled = false;
	self->window->needs_restart |= titles_are_full(&endpoints->tracer.ledger.titles);
}

static void read_endpoints(struct signal_instance *self, struct reading *reading)
{
	const struct endpoints *endpoints = self->state;
	const struct requests *requests = &reading->profile->requests;
	struct marks *marks = &self->window->marks;
	AUTO_FREE int64_t *rows = report(self, reading);
	int64_t last = (int64_t)requests->endpoints.len - 1;

	if (!rows)
		return;
	marks->slow_from_ms = requests->slow_from_ms;
	for (size_t label = 0; label < FIRST_ACCOUNT + endpoints->tracer.ledger.accounts.len;
	     label++) {
		const int64_t of_label[FIRST_ACCOUNT] = { NO_ENDPOINT, last, last - 1,
							  NO_ENDPOINT };
		int64_t row = label < FIRST_ACCOUNT ? of_label[label] : rows[label - FIRST_ACCOUNT];

		*vec_push(&marks->rows) = (struct label_row){
			row, row == NO_ENDPOINT ? NAN : requests->endpoints.items[row].slow_from_ms
		};
	}
	profile_lost(reading->profile, "trace_events", endpoints->tracer.ledger.dropped);
}

static void close_endpoints(struct signal_instance *self)
{
	struct endpoints *endpoints = self->state;

	ring_buffer__free(endpoints->ring);
	if (endpoints->tracer.ledger.marks)
		tracer_free(&endpoints->tracer);
	call_stacks_free(&endpoints->call_stacks);
	marks_free(&self->window->marks);
	batches_clear(&self->window->batches.whole);
	batches_clear(&self->window->batches.interval);
}

const struct signal endpoints_signal = {
	.state_size = sizeof(struct endpoints),
	.configure = configure,
	.attach = attach,
	.step = step,
	.settle = settle,
	.read_interval = read_interval,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "endpoints", "the tracing of requests" },
	.stop = stop,
	.read = read_endpoints,
	.close = close_endpoints,
};
