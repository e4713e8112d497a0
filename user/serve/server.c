#include "serve/server.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "collect/readiness.h"
#include "render/prometheus/metrics.h"
#include "serve/follower.h"
#include "serve/http/address.h"
#include "serve/http/http.h"
#include "serve/http/token.h"
#include "serve/pprof/routes.h"
#include "serve/recorder/recorder.h"
#include "serve/services/limits.h"
#include "serve/services/services.h"
#include "serve/source.h"
#include "util/alloc.h"
#include "util/clock.h"

#define READ_EVERY_NS (5 * NS_PER_S)
#define READ_SHARE 0.001	   /* of a core, for the readings that no scrape asked for */
#define FRESH_NS (250 * NS_PER_MS) /* scrapes this close together get the same answer */
#define CHECK_RESTART_EVERY_NS (5 * NS_PER_S)
#define RESTART_EVERY_NS (60 * NS_PER_S) /* at most */
#define LONGEST_STEP_S 1.0
#define CHILD_STEP_S 0.02    /* while a child takes a profile */
#define SHORTEST_STEP_S 1e-4 /* with none at all, the collector would get no turn */

struct server {
	struct serve_options options;
	struct collect_options collect;
	char *address;
	bool on_loopback;
	struct token token;
	struct http *http;
	struct source *source; /* NULL while a target that is followed is away */
	struct follower follower;
	bool is_vacant; /* the last reading had no process */
	enum {
		TOLD_NOTHING,
		TOLD_ABSENT,
		TOLD_FAILED
	} told; /* since the target was last measured */
	struct services services;
	struct service_limits limits;
	struct pprof_routes pprof;
	struct recorder recorder;
	char *metrics; /* the last answer */
	size_t metrics_size;
	uint64_t read_ns, stale_ns, next_read_ns, next_restart_ns;
	bool has_served;
	bool stands_still; /* and has said so */
};

/* Without a source only time passes, so that gauges go at once, and counters after their grace. */
static int take_interval(struct server *server, struct profile *interval, struct error *err)
{
	uint64_t last_ns = server->read_ns;

	server->read_ns = monotonic_ns();
	if (server->source)
		return collector_interval(server->source->collector, interval, err);
	interval->window.seconds = (double)(server->read_ns - last_ns) / NS_PER_S;
	interval->self_cost.cpu_s = (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_S;
	interval->self_cost.rss_bytes = UNKNOWN_COUNT;
	return 0;
}

static int read_interval(struct server *server, struct error *err)
{
	uint64_t cpu_ns = thread_cpu_ns();
	struct profile interval = { 0 };
	int result = take_interval(server, &interval, err);

	/* Without its requests, the CPU time would only spoil the cost of each. */
	if (result == 0 && !(server->source && collector_lost_probes(server->source->collector))) {
		services_add(&server->services, &interval, server->options.grace_s);
		profiler_observe(&server->pprof.profiler, &interval);
	}
	if (!interval.processes.len && !server->is_vacant)
		follower_expect(&server->follower);
	server->is_vacant = !interval.processes.len;
	profile_free(&interval);
	cpu_ns = thread_cpu_ns() - cpu_ns;
	service_limits_step(&server->limits, &server->services);

	double due_ns = fmin(READ_EVERY_NS,
			     recorder_observe(&server->recorder, &server->services) * NS_PER_S);

	server->next_read_ns = monotonic_ns() + (uint64_t)fmax(due_ns, (double)cpu_ns / READ_SHARE);
	return result;
}

/* `fresh` may be NULL. */
static void change_source(struct server *server, struct source *fresh)
{
	struct error ignored;

	read_interval(server, &ignored);
	source_close(server->source);
	server->source = fresh;
	server->stale_ns = 0;
	services_change_collector(&server->services);
}

/* If no new one can be had, the old one goes on. */
static void restart_if_needed(struct server *server)
{
	server->next_restart_ns = monotonic_ns() + CHECK_RESTART_EVERY_NS;
	if (!collector_needs_restart(server->source->collector))
		return;

	const struct collector *old = server->source->collector;
	const char *loss = collector_lost_probes(old);
	struct error ignored;
	struct source *fresh =
		loss && collector_is_traced(old) ? NULL : source_open(&server->collect, &ignored);

	if (loss && (fresh || !server->stands_still))
		server->options.record.say("the probes of --request were removed, because %s; %s",
					   loss,
					   fresh ? "they are back" : "the metrics stand still");
	if (!loss)
		server->next_restart_ns = monotonic_ns() + RESTART_EVERY_NS;
	server->stands_still = loss && !fresh;
	if (fresh)
		change_source(server, fresh);
}

/* Also when its cgroup stands empty, since a runtime may leave that, and make another. */
static bool seeks_target(const struct server *server)
{
	return server->follower.target && (!server->source || server->is_vacant);
}

static void tell_of_absence(struct server *server, enum sighting sighting, const struct error *why)
{
	unsigned int news = sighting == SIGHTING_ABSENT ? TOLD_ABSENT : TOLD_FAILED;

	if (!server->source && server->told < news) {
		server->options.record.say("waiting for the target: %s", why->text);
		server->told = news;
	}
}

static void look_for_target(struct server *server)
{
	struct error why;
	enum sighting sighting = follower_look(&server->follower, &why);
	struct source *fresh;

	if (sighting == SIGHTING_SAME)
		return;
	fresh = sighting == SIGHTING_NEW ? source_open(&server->collect, &why) : NULL;
	if (fresh) {
		change_source(server, fresh);
		server->told = TOLD_NOTHING;
		server->is_vacant = server->stands_still = false;
		server->options.record.say("measuring %s", fresh->profile.target.name);
		return;
	}
	if (sighting == SIGHTING_NEW)
		follower_retry(&server->follower);
	tell_of_absence(server, sighting, &why);
}

static void lose_target(struct server *server)
{
	change_source(server, NULL);
	server->follower.id = 0;
	follower_expect(&server->follower);
	server->told = TOLD_ABSENT;
	server->options.record.say("the target is gone; waiting for it to come back");
}

static void render_answer(struct server *server)
{
	free(server->metrics);

	FILE *out = must(open_memstream(&server->metrics, &server->metrics_size));

	server->services.collections = server->pprof.profiler.collections;
	server->services.waiting_clients = server->pprof.clients.len;
	server->services.saved_recordings = server->recorder.saved;
	server->services.failed_recordings = server->recorder.failed;
	server->services.target_up = !seeks_target(server);
	render_metrics(out, &server->services, server->options.version);
	fclose(out);
	must(server->metrics);
	server->stale_ns = monotonic_ns() + FRESH_NS;
}

static void answer_metrics(struct server *server, struct http_client *client)
{
	struct error err;

	if (monotonic_ns() >= server->stale_ns) {
		if (read_interval(server, &err)) {
			http_say(client, STATUS_INTERNAL_ERROR, err.text);
			return;
		}
		render_answer(server);
	}
	http_reply(client, STATUS_OK, METRICS_CONTENT_TYPE, server->metrics, server->metrics_size);
}

/* If not, the client has had its reply. */
static bool may_ask(struct server *server, struct http_client *client)
{
	bool had_token = server->token.text != NULL;
	struct error err;

	if (!server->options.token_file)
		return true;
	if (token_refresh(&server->token, &err)) {
		if (had_token)
			server->options.record.say("requests are refused for now. %s", err.text);
		http_say(client, STATUS_UNAVAILABLE,
			 "perfbpf cannot read its token. Its log says why.");
		return false;
	}
	if (!had_token)
		server->options.record.say("--token-file has a token again");
	if (token_accepts(&server->token, http_header(client, "Authorization")))
		return true;
	http_add_header(client, "WWW-Authenticate", "Bearer realm=\"perfbpf\"");
	http_add_header(client, "X-Go-Pprof", "1"); /* go tool pprof then shows the body */
	http_say(client, STATUS_UNAUTHORIZED,
		 "The token is missing or wrong. Send the one in perfbpf's --token-file, as the "
		 "header 'Authorization: Bearer TOKEN'.");
	return false;
}

static void answer(void *context, struct http_client *client, const char *path)
{
	struct server *server = context;

	if (strcmp(path, "/") != 0 && !may_ask(server, client))
		return;
	if (strcmp(path, "/metrics") == 0)
		answer_metrics(server, client);
	else if (strncmp(path, PPROF_PREFIX, strlen(PPROF_PREFIX)) == 0)
		pprof_routes_answer(&server->pprof, client, path);
	else if (strcmp(path, "/") == 0)
		http_say(client, STATUS_OK,
			 "perfbpf serves /metrics, and " PPROF_PREFIX "profile, block and allocs.");
	else
		http_say(client, STATUS_NOT_FOUND, "No such page. Try /metrics.");
}

static int start_listening(struct server *server, struct error *err)
{
	union address address;

	if (address_parse(server->options.listen ?: DEFAULT_LISTEN, &address, err))
		return -1;

	int listener = address_listen(&address, err);

	if (listener < 0)
		return -1;
	server->address = address_text(&address);
	server->on_loopback = address_is_loopback(&address);
	server->http = http_open(listener, answer, server, err);
	return server->http ? 0 : -1;
}

static int start_measuring(struct server *server, struct error *err)
{
	server->collect.totals_only = server->collect.own_intervals = true;
	server->collect.wake_fd = http_fd(server->http);
	server->read_ns = monotonic_ns();
	if (server->options.follow || server->collect.target.unit) {
		server->follower.target = &server->collect.target;

		enum sighting sighting = follower_look(&server->follower, err);

		if (sighting == SIGHTING_FAILED)
			return -1;
		if (sighting == SIGHTING_ABSENT) {
			follower_expect(&server->follower);
			return collector_check_readiness(err);
		}
	}
	server->source = source_open(&server->collect, err);
	server->next_read_ns = monotonic_ns() + NS_PER_S;
	return server->source ? 0 : -1;
}

struct server *server_open(const struct serve_options *options,
			   const struct collect_options *collect, struct error *err)
{
	struct server *server = xcalloc(1, sizeof(*server));

	server->options = *options;
	server->collect = *collect;
	if (!(options->grace_s > 0))
		server->options.grace_s = DEFAULT_GRACE_S;
	server->pprof.profiler.options = &server->collect;
	server->services.keeps_endpoints = options->endpoint_metrics;
	server->services.keeps_recent = options->record.folder != NULL;
	if ((!options->token_file || token_open(&server->token, options->token_file, err) == 0) &&
	    recorder_open(&server->recorder, &options->record, &server->collect, err) == 0 &&
	    start_listening(server, err) == 0 && start_measuring(server, err) == 0)
		return server;
	server_close(server);
	return NULL;
}

const char *server_address(const struct server *server)
{
	return server->address;
}

bool server_is_exposed(const struct server *server)
{
	return !server->on_loopback && !server->options.token_file;
}

static void await_request(const struct server *server, double seconds)
{
	struct pollfd request = { .fd = http_fd(server->http), .events = POLLIN };

	poll(&request, 1, (int)ceil(seconds * MS_PER_S));
}

int server_step(struct server *server, struct error *err)
{
	if (monotonic_ns() >= server->next_read_ns && read_interval(server, err))
		return -1;
	if (seeks_target(server) && monotonic_ns() >= server->follower.next_look_ns)
		look_for_target(server);
	if (server->source && monotonic_ns() >= server->next_restart_ns)
		restart_if_needed(server);
	server->has_served = true;
	recorder_step(&server->recorder);
	pprof_routes_step(&server->pprof);

	double wait_s = fmin(http_step(server->http), LONGEST_STEP_S);

	if (pprof_routes_are_busy(&server->pprof) || server->recorder.job.open)
		wait_s = fmin(wait_s, CHILD_STEP_S);
	if (!server->source) {
		await_request(server, fmin(wait_s, FOLLOWER_EVERY_S));
	} else if (!collector_run(server->source->collector, fmax(wait_s, SHORTEST_STEP_S))) {
		if (!server->follower.target)
			return 0;
		lose_target(server);
	}
	return 1;
}

void server_close(struct server *server)
{
	pprof_routes_close(&server->pprof);
	if (server->has_served)
		http_step(server->http); /* tells those who waited */
	http_close(server->http);
	recorder_close(&server->recorder);
	free(server->metrics);
	source_close(server->source);
	limits_reader_free(&server->limits.reader);
	services_free(&server->services);
	token_close(&server->token);
	free(server->address);
	free(server);
}
