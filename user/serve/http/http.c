#include "serve/http/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/vec.h"

#define SILENCE_S 10
#define MAX_REQUEST_BYTES ((size_t)32 << 10) /* of the headers, and of a body */
#define MAX_UNPARSED_BYTES (4 * MAX_REQUEST_BYTES)
#define TURN_US 10000	   /* the longest step, however busy the clients are */
#define TIMEOUT_STEP_S 1.0 /* libevent does not say when its next timeout is due */

struct http_client {
	struct evhttp_connection *connection;
	struct evhttp_request *request; /* while it waits for a reply */
	uint64_t turn;			/* when it connected, or last completed a request */
};

struct http {
	struct event_base *base;
	struct evhttp *server;
	struct evconnlistener *listener;
	struct event *admission, *end_of_turn;
	struct bufferevent *newcomer; /* accepted, and not yet among the clients */
	/* libevent hides its epoll descriptor. This one has the same sockets, edge-triggered. */
	int wake_fd;
	http_handler *handler;
	void *context;
	uint64_t turns;
	VEC(struct http_client *) clients;
};

static struct bufferevent *stream_of(const struct http_client *client)
{
	return evhttp_connection_get_bufferevent(client->connection);
}

void http_add_header(struct http_client *client, const char *name, const char *value)
{
	evhttp_add_header(evhttp_request_get_output_headers(client->request), name, value);
}

static void send_reply(struct http_client *client, enum http_status status,
		       const char *content_type)
{
	struct evbuffer *body = evhttp_request_get_output_buffer(client->request);
	AUTO_FREE char *length = xasprintf("%zu", evbuffer_get_length(body));

	http_add_header(client, "Content-Type", content_type);
	http_add_header(client, "X-Content-Type-Options", "nosniff");
	/* For HEAD, libevent would leave out the length, and send the body. */
	http_add_header(client, "Content-Length", length);
	if (evhttp_request_get_command(client->request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(body, evbuffer_get_length(body));
	evhttp_send_reply(client->request, (int)status, NULL, NULL);
	client->request = NULL;
	/* It would read on while it writes, and drop a client that has only closed its own side. */
	bufferevent_disable(stream_of(client), EV_READ);
}

void http_reply(struct http_client *client, enum http_status status, const char *content_type,
		const void *body, size_t size)
{
	if (evbuffer_add(evhttp_request_get_output_buffer(client->request), body, size))
		must(NULL);
	send_reply(client, status, content_type);
}

void http_say(struct http_client *client, enum http_status status, const char *text)
{
	AUTO_FREE char *line = xasprintf("%s\n", text);

	http_reply(client, status, "text/plain; charset=utf-8", line, strlen(line));
}

void http_send_file(struct http_client *client, const char *content_type, int fd)
{
	if (evbuffer_add_file(evhttp_request_get_output_buffer(client->request), fd, 0, -1))
		http_say(client, STATUS_INTERNAL_ERROR,
			 "cannot read the answer into memory. Check perfbpf's memory limit.");
	else
		send_reply(client, STATUS_OK, content_type);
}

/* evhttp_parse_query_str() refuses the whole query for a key without a value, and names none. */
void http_visit_parameters(const struct http_client *client, http_parameter_visitor *visit,
			   void *context)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(client->request);
	AUTO_FREE char *query = xstrdup(evhttp_uri_get_query(uri) ?: "");

	for (char *rest = query; rest && *rest;) {
		char *pair = strsep(&rest, "&");
		AUTO_FREE char *key = must(evhttp_uridecode(strsep(&pair, "="), true, NULL));
		AUTO_FREE char *value = pair ? must(evhttp_uridecode(pair, true, NULL)) : NULL;

		if (!visit(context, key, value))
			return;
	}
}

const char *http_header(const struct http_client *client, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(client->request), name);
}

/* libevent does not poll a connection between a request and its reply. */
bool http_has_left(const struct http_client *client)
{
	struct pollfd socket = { .fd = bufferevent_getfd(stream_of(client)), .events = POLLRDHUP };

	return poll(&socket, 1, 0) > 0;
}

static struct http_client **find_client(const struct http *http,
					const struct evhttp_connection *connection)
{
	struct http_client **client = http->clients.items;

	while ((*client)->connection != connection)
		client++;
	return client;
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct http *http = context;
	struct http_client *client = *find_client(http, evhttp_request_get_connection(request));
	const char *encoded = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	AUTO_FREE char *path = must(evhttp_uridecode(encoded ?: "", false, NULL));

	client->request = request;
	/* An unsent "100 Continue" could time out, and that would free a client that waits. */
	bufferevent_disable(stream_of(client), EV_WRITE);
	if (evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)) {
		client->turn = ++http->turns;
		http->handler(http->context, client, path);
		return;
	}
	http_add_header(client, "Allow", "GET, HEAD");
	http_add_header(client, "Connection", "close");
	http_say(client, STATUS_METHOD_NOT_ALLOWED, "Use GET.");
}

static void on_close(struct evhttp_connection *connection, void *context)
{
	struct http *http = context;
	struct http_client **client = find_client(http, connection);

	free(*client);
	*client = http->clients.items[--http->clients.len];
}

/* libevent's limits do not cover the line that gives a chunk's size. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *stream)
{
	const struct linger reset = { .l_onoff = 1 }; /* or the sender waits on a closed window */
	int fd = bufferevent_getfd(stream);

	if (!change->n_added || evbuffer_get_length(input) <= MAX_UNPARSED_BYTES)
		return;
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	shutdown(fd, SHUT_RDWR);
}

/* A timeout is not enough: a client that sends a byte now and then would keep its place. */
static void drop_stalest(struct http *http)
{
	struct http_client *stalest = NULL;

	vec_for_each(client, &http->clients)
		if (!(*client)->request && (!stalest || (*client)->turn < stalest->turn))
			stalest = *client;
	if (stalest)
		evhttp_connection_free(stalest->connection);
}

static int wake_on(const struct http *http, int fd)
{
	struct epoll_event edges = { .events = EPOLLIN | EPOLLOUT | EPOLLET };

	return epoll_ctl(http->wake_fd, EPOLL_CTL_ADD, fd, &edges);
}

/*
 * libevent 2.1 tells of a new connection only by asking for its stream, before the two are joined.
 * So accepting pauses until admit() has run, which is before the connection's first read.
 */
static struct bufferevent *on_accept(struct event_base *base, void *context)
{
	struct http *http = context;

	http->newcomer = must(bufferevent_socket_new(base, -1, 0));
	bufferevent_incref(http->newcomer);
	evconnlistener_disable(http->listener);
	event_active(http->admission, 0, 0);
	return http->newcomer;
}

static void admit(evutil_socket_t unused, short what, void *context)
{
	struct http *http = context;
	struct bufferevent *stream = http->newcomer;
	void *connection; /* NULL if libevent has given it up already */

	(void)unused;
	(void)what;
	bufferevent_getcb(stream, NULL, NULL, NULL, &connection);
	if (connection) {
		struct http_client *client = xcalloc(1, sizeof(*client));

		if (http->clients.len >= HTTP_MAX_CLIENTS)
			drop_stalest(http);
		*client = (struct http_client){ connection, .turn = ++http->turns };
		*vec_push(&http->clients) = client;
		evhttp_connection_set_closecb(connection, on_close, http);
		must(evbuffer_add_cb(bufferevent_get_input(stream), on_input, stream));
		wake_on(http, bufferevent_getfd(stream));
	}
	bufferevent_decref(stream);
	evconnlistener_enable(http->listener);
}

/* With no descriptor left the listener stays readable, so it rests until the next step. */
static void on_accept_error(struct evconnlistener *listener, void *context)
{
	(void)context;
	evconnlistener_disable(listener);
}

static void end_turn(evutil_socket_t unused, short what, void *base)
{
	(void)unused;
	(void)what;
	event_base_loopexit(base, NULL); /* after the callbacks that are due, admit() among them */
}

static void discard_log(int severity, const char *message)
{
	(void)severity;
	(void)message;
}

static void start_server(struct http *http, int listener)
{
	const int on = 1;

	/* Accepted sockets inherit it. The end of a long reply would wait for a delayed ACK. */
	setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	http->admission = must(event_new(http->base, -1, 0, admit, http));
	http->end_of_turn = must(evtimer_new(http->base, end_turn, http->base));
	http->listener = must(evconnlistener_new(http->base, NULL, NULL,
						 LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0,
						 listener));
	evconnlistener_set_error_cb(http->listener, on_accept_error);
	http->server = must(evhttp_new(http->base));
	evhttp_set_timeout(http->server, SILENCE_S);
	evhttp_set_max_headers_size(http->server, MAX_REQUEST_BYTES);
	evhttp_set_max_body_size(http->server, MAX_REQUEST_BYTES);
	evhttp_set_allowed_methods(http->server, UINT16_MAX);
	evhttp_set_bevcb(http->server, on_accept, http);
	evhttp_set_gencb(http->server, on_request, http);
	must(evhttp_bind_listener(http->server, http->listener));
}

struct http *http_open(int listener, http_handler *handler, void *context, struct error *err)
{
	struct http *http = xcalloc(1, sizeof(*http));

	*http = (struct http){ .handler = handler,
			       .context = context,
			       .wake_fd = epoll_create1(EPOLL_CLOEXEC) };
	event_set_log_callback(discard_log);
	if (http->wake_fd >= 0 && wake_on(http, listener) == 0)
		http->base = event_base_new();
	if (http->base) {
		start_server(http, listener);
		return http;
	}
	fail(err, ERROR_CANNOT_PROFILE, "cannot start the HTTP server: %m. Check `ulimit -n`.");
	close(listener);
	release_fd(&http->wake_fd);
	free(http);
	return NULL;
}

int http_fd(const struct http *http)
{
	return http->wake_fd;
}

double http_step(struct http *http)
{
	struct epoll_event edges[HTTP_MAX_CLIENTS + 1];

	epoll_wait(http->wake_fd, edges, ARRAY_LEN(edges), 0);
	evconnlistener_enable(http->listener);
	evtimer_add(http->end_of_turn, &(struct timeval){ .tv_usec = TURN_US });
	event_base_loop(http->base, EVLOOP_NONBLOCK);
	return event_base_got_exit(http->base) ? 0 : TIMEOUT_STEP_S;
}

void http_close(struct http *http)
{
	if (!http)
		return;
	evhttp_free(http->server);
	event_free(http->admission);
	event_free(http->end_of_turn);
	event_base_free(http->base);
	close(http->wake_fd);
	vec_free(&http->clients);
	free(http);
}
