#include "collect/signals/endpoints/connections.h"

#include <string.h>

#include "bpf/protocol/table.h"
#include "protocols/resp/boundary.h"
#include "util/units.h"

#define MOST_CONNECTIONS 20000
#define REPLY_PAUSE_NS NS_PER_S

struct connection *connections_find(const struct connections *connections,
				    const struct trace_event *event)
{
	uint32_t serial = event->request >> 32;
	struct connection *connection;

	HASH_FIND(hh, connections->table, &serial, sizeof(serial), connection);
	return connection;
}

struct connection *connections_get(struct connections *connections, const struct trace_event *event)
{
	struct connection *connection = connections_find(connections, event);

	if (!connection) {
		connection = xcalloc(1, sizeof(*connection));
		connection->serial = event->request >> 32;
		HASH_ADD(hh, connections->table, serial, sizeof(connection->serial), connection);
	}
	if (!connection->decoder && event->kind != TRACE_MARK)
		connection->decoder = decoder_create(event->flags & TRACE_DATAGRAM);
	connection->seen_ns = event->time_ns;
	connection->has_plaintext |= event->flags & TRACE_PLAINTEXT;
	return connection;
}

void connection_feed(struct connection *connection, const struct trace_event *event, enum side side,
		     const struct decoder_sink *sink)
{
	struct chunk chunk = { side, (const uint8_t *)(event + 1), event->length, event->skipped };

	/* A long pipeline is read in pieces, so the first that is seen can begin anywhere. */
	if (side == FROM_CLIENT && connection->resumed && event->protocol == PROTOCOL_RESP) {
		size_t start = resp_find_command(chunk.bytes, chunk.length);

		chunk.bytes += start;
		chunk.length -= start;
	}
	connection->resumed &= side != FROM_CLIENT;
	if (!(event->flags & TRACE_ENCRYPTED))
		connection->states[side] = decoder_feed(connection->decoder, &chunk, sink);
}

bool connection_resume(struct connection *connection, const struct trace_event *event)
{
	bool missed = event->flags & TRACE_MISSED;

	if (!missed && (event->flags & TRACE_BY_STREAMS ||
			(!connection->states[FROM_CLIENT] && !connection->states[FROM_SERVER])))
		return false;
	decoder_resume(connection->decoder, missed);
	connection->resumed = true;
	connection->states[FROM_CLIENT] = connection->states[FROM_SERVER] = DECODER_IN_STEP;
	return true;
}

const struct title *connection_nameless(const struct connection *connection, struct titles *titles,
					struct title_book *book, const struct trace_event *event)
{
	if (event->flags & TRACE_ENCRYPTED && !connection->has_plaintext)
		return title_of_nameless(titles, book, "tls", NAMELESS_ENCRYPTED);
	if (!event->length && !connection->has_plaintext && !(event->flags & TRACE_DATAGRAM))
		return title_of_nameless(titles, book, "", NAMELESS_OUT_OF_REACH);
	return title_of_nameless(titles, book, "",
				 connection->states[FROM_CLIENT] == DECODER_OUTRUN
					 ? UNNAMED_CUT
					 : NAMELESS_NOT_DECODED);
}

void connection_drop_span(struct ledger *ledger, struct connection *connection, size_t index)
{
	struct span **spans = connection->spans.items, *span = spans[index];

	memmove(&spans[index], &spans[index + 1],
		(--connection->spans.len - index) * sizeof(void *));
	span_set_open(span, false);
	work_release(ledger, &span->work);
}

void connection_drop_calls(struct ledger *ledger, struct connection *connection)
{
	vec_for_each(call, &connection->calls) {
		if (connection->returned_ns > call->began_ns && call->sum.round_trips)
			call->sum.ns = connection->returned_ns - call->began_ns;
		work_add_calls(work_root(call->work), &call->sum);
		work_release(ledger, call->work);
	}
	connection->calls.len = 0;
	work_assign(ledger, &connection->last.work, NULL);
}

void connections_close(struct connections *connections, struct connection *connection)
{
	HASH_DEL(connections->table, connection); // NOLINT(clang-analyzer-unix.Malloc)
	while (connection->spans.len)
		connection_drop_span(connections->ledger, connection, connection->spans.len - 1);
	connection_drop_calls(connections->ledger, connection);
	vec_free(&connection->spans);
	vec_free(&connection->calls);
	decoder_free(connection->decoder);
	free(connection);
}

static void end_replies(struct ledger *ledger, struct connection *connection)
{
	for (size_t i = connection->spans.len; i--;)
		if (!connection->spans.items[i]->is_open)
			connection_drop_span(ledger, connection, i);
	if (!connection->calls.len || connection->states[FROM_SERVER])
		connection_drop_calls(ledger, connection);
}

void connections_sweep(struct connections *connections, uint64_t now_ns)
{
	struct connection *connection, *next;

	HASH_ITER(hh, connections->table, connection, next) {
		bool is_quiet = connection->seen_ns + REPLY_PAUSE_NS < now_ns;

		if (now_ns == UINT64_MAX ||
		    (is_quiet && HASH_COUNT(connections->table) > MOST_CONNECTIONS))
			connections_close(connections, connection);
		else if (is_quiet)
			end_replies(connections->ledger, connection);
	}
}
