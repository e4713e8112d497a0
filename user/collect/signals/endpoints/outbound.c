#include "collect/signals/endpoints/outbound.h"

#include <string.h>
#include <sys/param.h>

#define MOST_OPEN_CALLS 4096
#define UNDECODED_CALL UINT64_MAX

/* One event, as the decoder goes through its bytes. */
struct visit {
	struct ledger *ledger;
	struct connection *connection;
	const struct trace_event *event;
	struct work *caller;
	size_t calls; /* that it has begun */
};

static void add_call(struct visit *visit, uint64_t id, const struct title *title)
{
	struct connection *connection = visit->connection;
	bool is_first = !visit->calls++;

	if (connection->calls.len >= MOST_OPEN_CALLS)
		connection_drop_calls(visit->ledger, connection);
	*vec_push(&connection->calls) = (struct open_call){
		id,
		{ title, .calls = 1, .round_trips = is_first, .mark = visit->event->mark },
		work_hold(visit->caller),
		visit->event->time_ns,
	};
}

static void on_request(void *context, const struct decoded_request *request)
{
	struct visit *visit = context;
	struct connection *connection = visit->connection;

	if (!visit->caller || request->no_reply)
		return;
	const struct title *title =
		title_of_request(&visit->ledger->titles, connection->peer, request);
	struct open_call *begun = vec_find(call, &connection->calls, call->id == UNDECODED_CALL);

	if (!begun) {
		add_call(visit, request->id, title);
		return;
	}
	/* Its name has come with a later write. */
	begun->id = request->id;
	begun->sum.title = title;
	visit->calls++;
}

/* The calls of a pipeline wait together, so each has only the time since the one before. */
static void finish(struct visit *visit, struct open_call *call, enum outcome outcome)
{
	struct connection *connection = visit->connection;
	bool follows = connection->last.work == call->work;

	call->sum.ns = visit->event->time_ns -
		       MIN(MAX(call->began_ns, follows ? connection->last.began_ns : 0),
			   visit->event->time_ns);
	call->sum.errors = outcome == OUTCOME_ERROR;
	work_add_calls(work_root(call->work), &call->sum);
	work_release(visit->ledger, connection->last.work);
	connection->last = *call;
	connection->last.began_ns = visit->event->time_ns;
	memmove(call, call + 1,
		(size_t)(connection->calls.items + --connection->calls.len - call) * sizeof(*call));
}

static void on_reply(void *context, uint64_t id, enum outcome outcome)
{
	struct visit *visit = context;
	struct open_call *call = vec_find(each, &visit->connection->calls, each->id == id);

	if (call)
		finish(visit, call, outcome);
}

void outbound_take_call(struct connections *connections, const struct trace_event *event,
			struct work *caller)
{
	struct connection *connection = connections_get(connections, event);
	struct visit visit = { connections->ledger, connection, event, caller, 0 };
	bool begins = event->flags & TRACE_BEGINS;

	connection->peer =
		connection->peer ?: title_book(&connections->ledger->titles.peers, event->peer);
	if (begins && connection_resume(connection, event))
		connection_drop_calls(connections->ledger, connection);
	work_assign(connections->ledger, &connection->last.work, NULL);
	connection_feed(connection, event, FROM_CLIENT,
			&(struct decoder_sink){ on_request, on_reply, &visit });
	if (begins && caller && !visit.calls && !connection->calls.len &&
	    !(event->flags & TRACE_BY_STREAMS))
		add_call(&visit, UNDECODED_CALL,
			 connection_nameless(connection, &connections->ledger->titles,
					     connection->peer, event));
}

struct work *outbound_take_return(struct connections *connections, const struct trace_event *event)
{
	struct connection *connection = connections_get(connections, event);
	struct visit visit = { connections->ledger, connection, event, NULL, 0 };
	struct open_call *last = &connection->last;

	connection->returned_ns = event->time_ns;
	if (last->work && !connection->calls.len && !(event->flags & TRACE_BY_STREAMS)) {
		work_add_calls(work_root(last->work),
			       &(struct call_sum){ last->sum.title,
						   .ns = event->time_ns -
							 MIN(last->began_ns, event->time_ns) });
		last->began_ns = event->time_ns;
	}
	connection_feed(connection, event, FROM_SERVER,
			&(struct decoder_sink){ on_request, on_reply, &visit });
	if (connection->calls.len && connection->calls.items->id == UNDECODED_CALL)
		finish(&visit, connection->calls.items, OUTCOME_UNKNOWN);
	struct work *work =
		work_hold(last->work && (last->began_ns == event->time_ns || !connection->calls.len)
				  ? last->work
			  : connection->calls.len ? connection->calls.items->work
						  : NULL);

	if (!(event->flags & TRACE_ENCRYPTED) && decoder_is_idle(connection->decoder))
		work_assign(connections->ledger, &last->work, NULL);
	return work;
}
