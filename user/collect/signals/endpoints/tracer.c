#include "collect/signals/endpoints/tracer.h"

#include "collect/signals/endpoints/inbound.h"
#include "collect/signals/endpoints/outbound.h"

void tracer_init(struct tracer *tracer, struct marks *marks, struct batches *batches)
{
	ledger_init(&tracer->ledger, marks, batches);
	tracer->actors.ledger = tracer->connections.ledger = &tracer->ledger;
}

/* Returns whose connection the event is on, held, or NULL. */
static struct work *take_traffic(struct tracer *tracer, struct title_book *service,
				 const struct trace_event *event)
{
	if (!event->request)
		return NULL;
	if (event->kind == TRACE_RETURN)
		return outbound_take_return(&tracer->connections, event);
	if (event->kind != TRACE_CALL)
		return inbound_take(&tracer->connections, service, event);
	bool is_traced = event->weight || event->flags & TRACE_FOLLOWING;

	outbound_take_call(&tracer->connections, event,
			   is_traced ? actors_work(&tracer->actors, service, event) : NULL);
	return NULL;
}

void tracer_take(struct tracer *tracer, const struct trace_event *event)
{
	if (event->kind == TRACE_PATH) {
		inbound_take_path(&tracer->connections, event);
		return;
	}
	if (event->kind == TRACE_CLOSE) {
		struct connection *connection = connections_find(&tracer->connections, event);

		if (connection)
			connections_close(&tracer->connections, connection);
		return;
	}
	struct title_book *service = title_book(&tracer->ledger.titles.services, event->service);
	struct work *subject = take_traffic(tracer, service, event);

	service->process_id = event->process_id;
	if (event->flags & TRACE_ENDS_SEGMENT)
		actors_take(&tracer->actors, service, event, subject);
	work_release(&tracer->ledger, subject);
}

void tracer_sweep(struct tracer *tracer, uint64_t now_ns)
{
	actors_sweep(&tracer->actors, now_ns);
	connections_sweep(&tracer->connections, now_ns);
}

void tracer_free(struct tracer *tracer)
{
	tracer_sweep(tracer, UINT64_MAX);
	ledger_free(&tracer->ledger);
}
