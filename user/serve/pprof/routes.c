#include "serve/pprof/routes.h"

#include <string.h>

#include "util/alloc.h"
#include "util/escape.h"

#define MAX_CLIENTS 16
#define CONTENT_TYPE "application/octet-stream"
#define NOTE_HEADER "X-Perfbpf-Note"
#define UNCOUNTED "allocations could not be counted. perfbpf --view heap on the target says why."

struct pprof_client {
	struct http_client *connection;
	struct order order;
};

static void refuse(struct http_client *connection, enum http_status status, const char *why)
{
	AUTO_FREE char *safe = escaped_clip(why, SIZE_MAX);

	http_add_header(connection, "X-Go-Pprof", "1"); /* go tool pprof then shows the body */
	http_say(connection, status, safe);
}

static void send_sum(struct http_client *connection, const struct pprof_sum *sum)
{
	AUTO_FREE char *pprof = NULL;
	size_t size = 0;
	FILE *out = must(open_memstream(&pprof, &size));

	pprof_sum_write(out, sum);
	fclose(out);
	http_reply(connection, STATUS_OK, CONTENT_TYPE, must(pprof), size);
}

static void send_profile(struct http_client *connection, struct order *order)
{
	if (*order->remark.text && (!order->sum || pprof_sum_is_empty(order->sum)))
		http_add_header(connection, NOTE_HEADER, order->remark.text);
	if (order->sum)
		send_sum(connection, order->sum);
	else
		http_send_file(connection, CONTENT_TYPE, order->pprof);
	order->pprof = -1;
}

/* A scraper stores nothing of a profile without samples, but takes an error for a dead target. */
static void send_nothing(struct http_client *connection, const struct profile_kind *kind)
{
	struct pprof_sum *sum = pprof_sum_new(kind->types, true);

	http_add_header(connection, NOTE_HEADER,
			"perfbpf does not measure this. Waits for locks are in block.");
	send_sum(connection, sum);
	pprof_sum_free(sum);
}

static void send_totals(struct pprof_routes *routes, struct http_client *connection,
			const struct profile_kind *kind)
{
	struct totals *totals = &routes->totals[kind->totals];

	if (totals_ask(totals, &routes->profiler, kind->view, kind->totals_types)) {
		send_profile(connection, &totals->order);
		totals_trim(totals);
	} else if (totals->order.is_broken) {
		refuse(connection, STATUS_INTERNAL_ERROR, totals->order.remark.text);
	} else {
		refuse(connection, STATUS_NOT_IMPLEMENTED, UNCOUNTED);
	}
}

static void place_order(struct pprof_routes *routes, struct http_client *connection,
			const struct order *order)
{
	struct pprof_client *client = xcalloc(1, sizeof(*client));

	*client = (struct pprof_client){ connection, *order };
	profiler_place(&routes->profiler, &client->order);
	*vec_push(&routes->clients) = client;
}

void pprof_routes_answer(struct pprof_routes *routes, struct http_client *connection,
			 const char *path)
{
	struct pprof_request request;
	struct error err;
	enum http_status status = pprof_request_read(connection, path, &request, &err);

	http_add_header(connection, "Cache-Control", "no-store");
	if (status != STATUS_OK)
		refuse(connection, status, err.text);
	else if (!request.kind->view)
		send_nothing(connection, request.kind);
	else if (routes->profiler.options->target.all && text_is(request.kind->view, "heap"))
		refuse(connection, STATUS_NOT_IMPLEMENTED,
		       "allocations are not probed under -a. Serve a unit, cgroup or PID.");
	else if (routes->closed)
		refuse(connection, STATUS_UNAVAILABLE, "perfbpf is stopping. Try again later.");
	else if (request.cumulative)
		send_totals(routes, connection, request.kind);
	else if (routes->clients.len >= MAX_CLIENTS)
		refuse(connection, STATUS_UNAVAILABLE,
		       "too many requests are waiting for a profile. Try again later.");
	else
		place_order(routes, connection, &request.order);
}

static void dismiss(struct pprof_routes *routes, struct pprof_client *client)
{
	struct order *order = &client->order;

	if (order->state == ORDER_FAILED)
		refuse(client->connection, STATUS_INTERNAL_ERROR, order->remark.text);
	else if (order->state != ORDER_READY)
		refuse(client->connection, STATUS_UNAVAILABLE,
		       "perfbpf is stopping, or the client has closed its side. Try again.");
	else if (!order->sum && strstr(order->remark.text, HEAP_NOT_COUNTED))
		refuse(client->connection, STATUS_NOT_IMPLEMENTED, UNCOUNTED);
	else
		send_profile(client->connection, order);
	profiler_withdraw(&routes->profiler, order);
	order_free(order);
	free(client);
}

void pprof_routes_step(struct pprof_routes *routes)
{
	size_t kept = 0;

	for (size_t i = 0; i < TOTALS_COUNT; i++)
		totals_step(&routes->totals[i], &routes->profiler);
	profiler_step(&routes->profiler);
	vec_for_each(client, &routes->clients) {
		enum order_state state = (*client)->order.state;

		if (state == ORDER_READY || state == ORDER_FAILED ||
		    http_has_left((*client)->connection))
			dismiss(routes, *client);
		else
			routes->clients.items[kept++] = *client;
	}
	routes->clients.len = kept;
}

bool pprof_routes_are_busy(const struct pprof_routes *routes)
{
	return routes->clients.len || profiler_has_children(&routes->profiler);
}

void pprof_routes_close(struct pprof_routes *routes)
{
	vec_for_each(client, &routes->clients)
		dismiss(routes, *client);
	vec_free(&routes->clients);
	routes->closed = true;
	for (size_t i = 0; i < TOTALS_COUNT; i++)
		totals_forget(&routes->totals[i], &routes->profiler);
	profiler_close(&routes->profiler);
}
