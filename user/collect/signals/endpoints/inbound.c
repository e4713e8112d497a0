#include "collect/signals/endpoints/inbound.h"

#include <string.h>

#include "bpf/protocol/table.h"

#define MOST_SPANS 4096 /* of one connection */
#define MOST_MEMBERS 4096
#define PIPELINING_MEMORY 32 /* round trips */

/* One event, as the decoder goes through its bytes. */
struct visit {
	struct ledger *ledger;
	struct title_book *service;
	struct connection *connection;
	const struct trace_event *event;
	struct span *span; /* whose it is, or NULL */
};

static bool by_streams(const struct trace_event *event)
{
	return event->flags & TRACE_BY_STREAMS;
}

static struct span *span_of_round_trip(const struct connection *connection,
				       const struct trace_event *event)
{
	struct span **span = vec_find(each, &connection->spans,
				      (*each)->round_trip == (uint32_t)event->request &&
					      !(*each)->key.by_streams);

	return span ? *span : NULL;
}

static struct span *add_span(struct visit *visit)
{
	if (visit->connection->spans.len >= MOST_SPANS)
		connection_drop_span(visit->ledger, visit->connection, 0);
	return *vec_push(&visit->connection->spans) = span_create(visit->service, visit->event);
}

static void begin_span(struct visit *visit, struct span *span)
{
	const struct trace_event *event = visit->event;
	struct connection *connection = visit->connection;
	bool is_first = event->flags & (TRACE_BEGINS | TRACE_PLAINTEXT);

	span->key = (struct bucket_key){ .process_id = event->process_id,
					 .port = event->port,
					 .protocol = event->protocol,
					 .by_streams = by_streams(event) };
	span->burst = event->burst;
	span->drawn = event->drawn;
	span->late = event->flags & TRACE_LATE;
	span->work.weight = span->late ? 0 : event->weight;
	span->read_ns = span->late ? event->read_ns : event->time_ns;
	span->arrived_ns = is_first ? event->arrived_ns : span->read_ns;
	span->last_arrived_ns = is_first && !span->late ? event->read_ns : span->arrived_ns;
	span->pipelined = connection->since_batch && connection->since_batch++ <= PIPELINING_MEMORY;
	connection->since_batch *= span->pipelined;
	span->crowded = connection->spans.len > 1;
	connection->spans.items[0]->crowded |= span->crowded;
	span->has_tasks = event->flags & TRACE_HAS_TASKS;
	span_set_open(span, true);
}

static void on_request(void *context, const struct decoded_request *request)
{
	struct visit *visit = context;
	const struct title *title =
		title_of_request(&visit->ledger->titles, visit->service, request);

	if (!visit->span && by_streams(visit->event))
		begin_span(visit, visit->span = add_span(visit));
	if (!visit->span || visit->span->members.len >= MOST_MEMBERS)
		return;
	if (request->no_reply) {
		visit->span->nameless = title;
		return;
	}
	*vec_push(&visit->span->members) =
		(struct span_member){ .id = request->id, .title = title };
	visit->span->unreplied++;
	if (visit->span->members.len > 1 && !by_streams(visit->event)) {
		visit->connection->since_batch = 1;
		visit->service->batched_ns = visit->event->time_ns;
	}
}

static void note_write(struct span *span, const struct connection *connection,
		       const struct trace_event *event)
{
	if (!span->answered_ns) {
		span->stands_for = event->stands_for;
		span->has_tasks |= (bool)(event->flags & TRACE_HAS_TASKS);
		span->whole = (event->cpu_ns != UNKNOWN_NS || span->has_tasks) &&
			      (event->flags & TRACE_FOLLOWING ||
			       (event->weight && event->burst == span->burst));
	}
	span->answered_ns = event->time_ns;
	if (event->flags & TRACE_STRAIGHT || connection->has_path) {
		span->straight = event->flags & TRACE_STRAIGHT;
		span->has_path = true;
		span->path = connection->path;
	}
}

static void on_reply(void *context, uint64_t id, enum outcome outcome)
{
	struct visit *visit = context;

	vec_for_each(each, &visit->connection->spans) {
		struct span *span = *each;
		struct span_member *member =
			span->unreplied ? vec_find(one, &span->members, one->id == id) : NULL;

		if (!member)
			continue;
		member->replied_ns = visit->event->time_ns;
		member->outcome = outcome;
		span->unreplied--;
		if (!span->key.by_streams)
			return;
		note_write(span, visit->connection, visit->event);
		ledger_add_stream(visit->ledger, span, member);
		span_set_open(span, span->unreplied);
		if (visit->event->kind == TRACE_WRITE)
			visit->span = visit->span ?: span;
		return;
	}
}

static void feed(struct visit *visit, enum side side)
{
	connection_feed(visit->connection, visit->event, side,
			&(struct decoder_sink){ on_request, on_reply, visit });
}

/* The round trips before this one, but for those whose replies may yet be told. */
static void drop_earlier(struct visit *visit, bool all)
{
	struct connection *connection = visit->connection;

	for (size_t i = connection->spans.len; i--;) {
		const struct span *span = connection->spans.items[i];
		/* The write of its reply may be traced after the next read. */
		bool is_overtaken =
			span->is_open && span->round_trip + 1 == (uint32_t)visit->event->request;

		if (span != visit->span && !is_overtaken &&
		    (all || !span->unreplied || !span->answered_ns))
			connection_drop_span(visit->ledger, connection, i);
	}
}

static void take_request(struct visit *visit)
{
	const struct trace_event *event = visit->event;
	struct connection *connection = visit->connection;

	visit->span = span_of_round_trip(connection, event);
	if (event->flags & TRACE_BEGINS) {
		begin_span(visit, visit->span = visit->span ?: add_span(visit));
		drop_earlier(visit, connection_resume(connection, event));
	}
	struct span *span = visit->span;
	bool was_in_step = connection->states[FROM_CLIENT] == DECODER_IN_STEP;

	feed(visit, FROM_CLIENT);
	if (!span)
		return;
	if (event->flags & TRACE_PLAINTEXT) {
		span->nameless = connection_nameless(connection, &visit->ledger->titles,
						     visit->service, event);
		return;
	}
	span->bytes += event->length + event->skipped;
	if (was_in_step)
		span->decoded_bytes +=
			event->length +
			(connection->states[FROM_CLIENT] == DECODER_OUTRUN ? 0 : event->skipped);
	/* Its few bytes are from the middle of a long pipeline. */
	if (span->late && !span->members.len && event->protocol == PROTOCOL_RESP &&
	    (span->nameless = visit->service->pipelined))
		span->pipelined = true;
	span->nameless = span->nameless
				 ?: connection_nameless(connection, &visit->ledger->titles,
							visit->service, event);
}

static void take_reply(struct visit *visit)
{
	const struct trace_event *event = visit->event;
	struct span *span = visit->span = span_of_round_trip(visit->connection, event);

	if (span && (span->answered_ns || event->flags & TRACE_ANSWERS)) {
		note_write(span, visit->connection, event);
		span_set_open(span, false);
	}
	feed(visit, FROM_SERVER);
}

/* Without a decoder that is in step, a round trip counts as a stream. */
static void count_round_trip_as_stream(struct visit *visit)
{
	const struct trace_event *event = visit->event;
	struct connection *connection = visit->connection;

	if (event->flags & TRACE_BEGINS)
		on_request(visit,
			   &(struct decoded_request){ .id = UINT64_MAX,
						      .protocol = "",
						      .unnamed = (int)NAMELESS_NOT_DECODED });
	else if (event->flags & TRACE_ANSWERS && connection->spans.len)
		on_reply(visit, UINT64_MAX, OUTCOME_UNKNOWN);
}

static void take_frames(struct visit *visit)
{
	struct connection *connection = visit->connection;

	if (visit->event->kind == TRACE_READ && connection_resume(connection, visit->event))
		drop_earlier(visit, true);
	feed(visit, visit->event->kind == TRACE_READ ? FROM_CLIENT : FROM_SERVER);
	if (connection->states[FROM_CLIENT] || connection->states[FROM_SERVER])
		count_round_trip_as_stream(visit);
	if (!visit->span && connection->spans.len == 1)
		visit->span = connection->spans.items[0];
}

/* Those for which no more bytes can come. A TLS library may still hold some that were read. */
static void drop_finished(struct visit *visit)
{
	struct connection *connection = visit->connection;
	bool is_idle = !by_streams(visit->event) && !(visit->event->flags & TRACE_ENCRYPTED) &&
		       !connection->has_plaintext && decoder_is_idle(connection->decoder);

	for (size_t i = connection->spans.len; i--;) {
		const struct span *span = connection->spans.items[i];

		if (span->answered_ns && !span->unreplied && (span->key.by_streams || is_idle))
			connection_drop_span(visit->ledger, connection, i);
	}
}

struct work *inbound_take(struct connections *connections, struct title_book *service,
			  const struct trace_event *event)
{
	struct visit visit = { connections->ledger, service, connections_get(connections, event),
			       event, NULL };

	if (event->kind == TRACE_MARK) {
		visit.span = span_of_round_trip(visit.connection, event);
		if (!visit.span && event->flags & TRACE_AFTER_GAP)
			span_set_open(visit.span = add_span(&visit), true);
	} else if (by_streams(event)) {
		take_frames(&visit);
	} else if (event->kind == TRACE_READ) {
		take_request(&visit);
	} else {
		take_reply(&visit);
	}
	struct work *work = work_hold(visit.span ? &visit.span->work : NULL);

	if (event->kind == TRACE_WRITE) {
		visit.connection->has_path &= by_streams(event);
		drop_finished(&visit);
	}
	return work;
}

void inbound_take_path(struct connections *connections, const struct trace_event *event)
{
	struct connection *connection = connections_find(connections, event);

	if (connection && event->length == sizeof(connection->path)) {
		memcpy(&connection->path, event + 1, sizeof(connection->path));
		connection->has_path = true;
	}
}
