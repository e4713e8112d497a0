#include "render/prometheus/metrics.h"

#include <math.h>
#include <stdio_ext.h>

#include "util/alloc.h"

/* Where the samples of one family and one service go. */
struct series {
	FILE *out;
	const char *name;
	const struct service *service; /* NULL in perfbpf's own families */
	const char *endpoint;	       /* or NULL */
};

static void print_label(FILE *out, char before, const char *name, const char *value)
{
	putc(before, out);
	fputs(name, out);
	fputs("=\"", out);
	for (; *value; value++) {
		if (*value == '\\' || *value == '"' || *value == '\n')
			putc('\\', out);
		putc(*value == '\n' ? 'n' : *value, out);
	}
	putc('"', out);
}

static void print_service_labels(FILE *out, const struct service *service)
{
	static const char *const names[SERVICE_LABELS] = { "service", "namespace", "pod",
							   "container" };

	for (enum service_label label = 0; label < SERVICE_LABELS; label++)
		if (*service->labels[label])
			print_label(out, label == LABEL_SERVICE ? '{' : ',', names[label],
				    service->labels[label]);
}

static void print_sample(const struct series *series, const char *suffix, const char *label,
			 const char *value, double number)
{
	FILE *out = series->out;

	if (isnan(number))
		return;
	fputs(series->name, out);
	fputs(suffix, out);
	if (series->service)
		print_service_labels(out, series->service);
	if (series->endpoint)
		print_label(out, ',', "endpoint", series->endpoint);
	if (label)
		print_label(out, series->service ? ',' : '{', label, value);
	fprintf(out, "%s %.15g\n", series->service || label ? "}" : "", number);
}

static void print_plain(const struct series *series, double number)
{
	print_sample(series, "", NULL, NULL, number);
}

static void print_requests(const struct series *series, const struct service *service)
{
	if (service->responses.count)
		print_plain(series, (double)service->responses.count);
}

static void print_histogram(const struct series *series, const struct response_totals *totals)
{
	int64_t count = 0;

	if (!totals->count)
		return;
	for (int i = 0; i <= RESPONSE_BOUNDS; i++) {
		char bound[32] = "+Inf";

		if (i < RESPONSE_BOUNDS)
			snprintf(bound, sizeof(bound), "%g", response_bound_s(i));
		count += totals->by_bound[i];
		print_sample(series, "_bucket", "le", bound, (double)count);
	}
	print_sample(series, "_sum", NULL, NULL, totals->seconds);
	print_sample(series, "_count", NULL, NULL, (double)count);
}

static void print_durations(const struct series *series, const struct service *service)
{
	print_histogram(series, &service->responses);
}

/* Only of a server that is running. */
static void print_health(const struct series *series, const struct service *service)
{
	if (!service->listens || isnan(service->cores))
		return;
	for (enum health health = HEALTH_HEALTHY; health < HEALTHS; health++)
		print_sample(series, "", "state", health_names[health], service->health == health);
}

static void print_open(const struct series *series, const struct service *service)
{
	if (service->listens)
		print_plain(series, (double)service->open.count);
}

static void print_oldest(const struct series *series, const struct service *service)
{
	if (service->listens)
		print_plain(series, service->open.oldest_s);
}

static void print_refused(const struct series *series, const struct service *service)
{
	if (service->listens)
		print_plain(series, (double)service->refused);
}

static void print_abandoned(const struct series *series, const struct service *service)
{
	if (service->listens)
		print_plain(series, (double)service->abandoned);
}

static void print_cpu(const struct series *series, const struct service *service)
{
	print_plain(series, service->time.on_cpu_s);
}

static void print_cores(const struct series *series, const struct service *service)
{
	print_plain(series, service->cores);
}

static void print_states(const struct series *series, const struct service *service)
{
	print_sample(series, "", "state", "on_cpu", service->time.on_cpu_s);
	print_sample(series, "", "state", "runnable", service->time.runnable_s);
	print_sample(series, "", "state", "throttled", service->time.throttled_s);
	print_sample(series, "", "state", "blocked", service->time.blocked_s);
	print_sample(series, "", "state", "idle", service->time.idle_s);
}

static void print_reasons(const struct series *series, const struct service *service)
{
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		print_sample(series, "", "reason", phase_name(reason),
			     service->time.blocked_by_s[reason]);
}

static void print_memory(const struct series *series, const struct service *service)
{
	print_plain(series, service->rss_bytes);
}

static void print_uses(const struct series *series, const struct service *service)
{
	for (enum resource kind = 0; kind < SERVICE_LIMITS; kind++)
		if (service->limits[kind].limit > 0)
			print_sample(series, "", "budget", resource_names[kind],
				     service->limits[kind].used);
}

static void print_limits(const struct series *series, const struct service *service)
{
	for (enum resource kind = 0; kind < SERVICE_LIMITS; kind++)
		if (service->limits[kind].limit > 0)
			print_sample(series, "", "budget", resource_names[kind],
				     service->limits[kind].limit);
}

static const struct family {
	const char *name, *type;
	void (*print)(const struct series *series, const struct service *service);
	const char *help;
} families[] = {
	{ "perfbpf_requests_total", "counter", print_requests, "Requests answered." },
	{ "perfbpf_request_duration_seconds", "histogram", print_durations,
	  "Response time, from a request's arrival to its reply." },
	{ "perfbpf_health", "gauge", print_health,
	  "1 for the state that the service is in. All are 0 if that cannot be told." },
	{ "perfbpf_open_requests", "gauge", print_open,
	  "Requests without a reply yet: unaccepted, unread or read." },
	{ "perfbpf_oldest_open_request_seconds", "gauge", print_oldest,
	  "The age of the oldest of them." },
	{ "perfbpf_refused_connections_total", "counter", print_refused,
	  "Attempts to connect that found a backlog full." },
	{ "perfbpf_abandoned_requests_total", "counter", print_abandoned,
	  "Requests whose client left before the reply." },
	{ "perfbpf_cpu_seconds_total", "counter", print_cpu, "CPU time." },
	{ "perfbpf_cpu_cores", "gauge", print_cores,
	  "Cores that the service may use, by affinity, cpuset and quota." },
	{ "perfbpf_thread_seconds_total", "counter", print_states,
	  "Time of all threads, by state." },
	{ "perfbpf_blocked_seconds_total", "counter", print_reasons,
	  "Time of blocked threads, by what they waited for." },
	{ "perfbpf_resident_memory_bytes", "gauge", print_memory,
	  "Resident memory, summed over processes." },
	{ "perfbpf_budget_used", "gauge", print_uses,
	  "Use of a limited resource: cores, bytes, descriptors or tasks." },
	{ "perfbpf_budget_limit", "gauge", print_limits, "The limit on perfbpf_budget_used." },
};

static void print_endpoint_durations(const struct series *series,
				     const struct service_endpoint *endpoint)
{
	print_histogram(series, &endpoint->responses);
}

static void print_endpoint_errors(const struct series *series,
				  const struct service_endpoint *endpoint)
{
	print_plain(series, endpoint->errors);
}

static void print_endpoint_cpu(const struct series *series, const struct service_endpoint *endpoint)
{
	print_plain(series, endpoint->cpu_s);
}

static const struct endpoint_family {
	const char *name, *type;
	void (*print)(const struct series *series, const struct service_endpoint *endpoint);
	const char *help;
} endpoint_families[] = {
	{ "perfbpf_endpoint_duration_seconds", "histogram", print_endpoint_durations,
	  "Response time of one route, statement or command." },
	{ "perfbpf_endpoint_errors_total", "counter", print_endpoint_errors,
	  "Its requests that failed, by their protocol's status." },
	{ "perfbpf_endpoint_cpu_seconds_total", "counter", print_endpoint_cpu,
	  "CPU time of its requests. Absent where goroutines or asyncio's tasks serve them." },
};

static struct series begin_family(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
	return (struct series){ .out = out, .name = name };
}

static void print_endpoints(FILE *out, const struct services *services,
			    const struct endpoint_family *family)
{
	struct series series = begin_family(out, family->name, family->type, family->help);

	vec_for_each(service, &services->all) {
		vec_for_each(endpoint, &service->endpoints) {
			series.service = service;
			series.endpoint = endpoint->name;
			family->print(&series, endpoint);
		}
	}
}

static void print_own(FILE *out, const struct services *services, const char *version)
{
	struct series series =
		begin_family(out, "perfbpf_lost_total", "counter", "Data that perfbpf dropped.");

	vec_for_each(loss, &services->lost)
		print_sample(&series, "", "kind", loss->name, (double)loss->count);
	series = begin_family(out, "perfbpf_self_cpu_seconds_total", "counter",
			      "CPU time of perfbpf's own process.");
	print_plain(&series, services->self_cpu_s);
	series = begin_family(out, "perfbpf_self_memory_bytes", "gauge",
			      "Resident memory and BPF maps of perfbpf.");
	print_plain(&series, services->self_bytes);
	series = begin_family(out, "perfbpf_build_info", "gauge", "The version of perfbpf.");
	print_sample(&series, "", "version", version, 1);
	series = begin_family(out, "perfbpf_target_up", "gauge",
			      "1 while the target is measured, and 0 while it is awaited.");
	print_plain(&series, services->target_up);
}

static void print_profiles(FILE *out, const struct services *services)
{
	struct series series = begin_family(out, "perfbpf_profile_collections_total", "counter",
					    "Collections started for /debug/pprof.");

	print_plain(&series, (double)services->collections);
	series = begin_family(out, "perfbpf_profile_clients", "gauge",
			      "Requests that wait for a profile.");
	print_plain(&series, (double)services->waiting_clients);
	series = begin_family(out, "perfbpf_recordings_total", "counter",
			      "Profiles that the flight recorder set out to save.");
	print_sample(&series, "", "outcome", "saved", (double)services->saved_recordings);
	print_sample(&series, "", "outcome", "failed", (double)services->failed_recordings);
}

void render_metrics(FILE *out, const struct services *services, const char *version)
{
	__fsetlocking(out, FSETLOCKING_BYCALLER);
	for (size_t i = 0; i < ARRAY_LEN(families); i++) {
		const struct family *family = &families[i];
		struct series series = begin_family(out, family->name, family->type, family->help);

		vec_for_each(service, &services->all) {
			series.service = service;
			family->print(&series, service);
		}
	}
	for (size_t i = 0; services->keeps_endpoints && i < ARRAY_LEN(endpoint_families); i++)
		print_endpoints(out, services, &endpoint_families[i]);
	print_profiles(out, services);
	print_own(out, services, version);
}
