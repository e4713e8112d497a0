#include "serve/pprof/routes.h"

#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/parse.h"

#define DEFAULT_S 5
/* Scrapers give no `seconds` for waits and heap. Those must not cut Parca's 10 s of CPU short. */
#define DEFAULT_AT_MOST_S 10
#define GRACE_S 1 /* so that requests which come nearly together all get their time */
#define NOT_COUNTED "Allocations were not counted" /* by heap_source */

struct pprof_client {
	struct http_client *connection;
	struct order order;
};

static const struct {
	const char *name, *view;
} kinds[] = {
	{ "profile", "cpu" },
	{ "block", "offcpu" },
	{ "allocs", "heap" },
	{ "heap", "heap" },
};

static void refuse(struct http_client *connection, enum http_status status, const char *why)
{
	AUTO_FREE char *safe = escaped_clip(why, SIZE_MAX);

	http_add_header(connection, "X-Go-Pprof", "1"); /* go tool pprof then shows the body */
	http_say(connection, status, safe);
}

static void send_profile(struct http_client *connection, const struct order *order)
{
	if (*order->remark.text)
		http_add_header(connection, "X-Perfbpf-Note", order->remark.text);
	http_send_file(connection, "application/octet-stream", order->pprof);
}

struct query {
	struct order *order;
	struct error err;
};

static bool read_parameter(void *context, const char *key, const char *value)
{
	struct query *query = context;
	uint64_t seconds;

	if (strcmp(key, "gc") == 0) /* of Go's heap profile */
		return true;
	if (strcmp(key, "seconds") != 0) {
		fail(&query->err, ERROR_USAGE, "unknown parameter '%.80s'. Give only seconds=N.",
		     key);
		return false;
	}
	if (!value || !parse_integer(value, PROFILER_MAX_S, &seconds) || !seconds) {
		fail(&query->err, ERROR_USAGE,
		     "seconds: '%.80s' is not a whole number from 1 to %d.", value ?: "",
		     PROFILER_MAX_S);
		return false;
	}
	query->order->seconds = (double)seconds;
	query->order->at_most_s = (double)seconds + GRACE_S;
	return true;
}

static const char *view_of(const char *path)
{
	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		if (strcmp(path + strlen(PPROF_PREFIX), kinds[i].name) == 0)
			return kinds[i].view;
	return NULL;
}

static void place_order(struct pprof_routes *routes, struct http_client *connection,
			const struct order *order)
{
	struct pprof_client *client = xcalloc(1, sizeof(*client));

	*client = (struct pprof_client){ connection, *order };
	if (!routes->closed && profiler_place(&routes->profiler, &client->order)) {
		*vec_push(&routes->clients) = client;
		return;
	}
	free(client);
	refuse(connection, STATUS_UNAVAILABLE,
	       "too many requests are waiting for a profile. Try again later.");
}

void pprof_routes_answer(struct pprof_routes *routes, struct http_client *connection,
			 const char *path)
{
	struct order order = { .view = view_of(path),
			       .seconds = DEFAULT_S,
			       .at_most_s = DEFAULT_AT_MOST_S };
	struct query query = { .order = &order };

	http_add_header(connection, "Cache-Control", "no-store");
	http_visit_parameters(connection, read_parameter, &query);
	if (!order.view)
		refuse(connection, STATUS_NOT_FOUND,
		       "no such profile. Ask for profile, block, allocs or heap.");
	else if (*query.err.text)
		refuse(connection, STATUS_BAD_REQUEST, query.err.text);
	else if (routes->profiler.options->target.all && text_is(order.view, "heap"))
		refuse(connection, STATUS_NOT_IMPLEMENTED,
		       "allocations are not probed under -a. Serve a unit, cgroup or PID.");
	else
		place_order(routes, connection, &order);
}

static void dismiss(struct pprof_routes *routes, struct pprof_client *client)
{
	const struct order *order = &client->order;

	if (order->state == ORDER_FAILED) {
		refuse(client->connection, STATUS_INTERNAL_ERROR, order->remark.text);
	} else if (order->state != ORDER_READY) {
		refuse(client->connection, STATUS_UNAVAILABLE,
		       "perfbpf is stopping, or the client has closed its side. Try again.");
	} else if (strstr(order->remark.text, NOT_COUNTED)) {
		close(order->pprof);
		refuse(client->connection, STATUS_NOT_IMPLEMENTED,
		       "allocations could not be counted. perfbpf --view heap on the target says "
		       "why.");
	} else {
		send_profile(client->connection, order);
	}
	profiler_withdraw(&routes->profiler, order);
	free(client);
}

void pprof_routes_step(struct pprof_routes *routes)
{
	size_t kept = 0;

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
	return routes->clients.len || routes->profiler.state != PROFILER_IDLE;
}

void pprof_routes_close(struct pprof_routes *routes)
{
	vec_for_each(client, &routes->clients)
		dismiss(routes, *client);
	vec_free(&routes->clients);
	routes->closed = true;
	profiler_close(&routes->profiler);
}
