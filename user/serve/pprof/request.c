#include "serve/pprof/request.h"

#include <string.h>

#include "serve/pprof/profiler.h"
#include "util/parse.h"
#include "util/prefix.h"

#define DEFAULT_S 5
#define DEFAULT_AT_MOST_S 10
#define GRACE_S 1 /* so that requests which come nearly together all get their time */

/* Go's names, which are the ones that scrapers take differences of. */
static const struct stack_source go_waits = { .count_type = "contentions",
					      .weight_type = "delay",
					      .weight_unit = "nanoseconds",
					      .period_type = "contentions",
					      .period_unit = "count" };

static const struct profile_kind kinds[] = {
	{ "profile", "cpu", .types = &cpu_source },
	{ "block", "offcpu", &offcpu_source, &go_waits, TOTALS_BLOCK },
	{ "allocs", "heap", &heap_source, &heap_source, TOTALS_HEAP },
	{ "heap", "heap", &heap_source, &heap_source, TOTALS_HEAP },
	{ "mutex", .types = &go_waits },
	{ "goroutine", .types = &go_waits },
};

/* They scrape as if this were a Go program, and say nothing else that tells them from a person. */
static const struct scraper {
	const char *user_agent; /* how it starts */
	bool always_subtracts;	/* its last scrape, also where it gives `seconds` */
	double patience_s; /* how long a window may run over, well inside the default timeout */
} scrapers[] = {
	{ "Alloy", true, 5 }, { "GrafanaAgent/", true, 5 }, { "conprof/", false, 0 }, /* Parca */
};

struct query {
	uint64_t seconds; /* 0 if it is not given */
	uint64_t cumulative;
	bool says_cumulative;
	struct error *err;
};

static bool read_parameter(void *context, const char *key, const char *value)
{
	struct query *query = context;

	value = value ?: "";
	if (strcmp(key, "seconds") == 0) {
		if (!parse_integer(value, PROFILER_MAX_S, &query->seconds) || !query->seconds)
			fail(query->err, ERROR_USAGE,
			     "seconds: '%.80s' is not a whole number from 1 to %d.", value,
			     PROFILER_MAX_S);
	} else if (strcmp(key, "cumulative") == 0) {
		query->says_cumulative = true;
		if (!parse_integer(value, 1, &query->cumulative))
			fail(query->err, ERROR_USAGE, "cumulative: '%.80s' is neither 0 nor 1.",
			     value);
	} else if (strcmp(key, "gc") != 0) { /* of Go's heap profile */
		fail(query->err, ERROR_USAGE,
		     "unknown parameter '%.80s'. Give only seconds=N or cumulative=1.", key);
	}
	return !*query->err->text;
}

static struct order order_for(const struct profile_kind *kind, uint64_t seconds, bool repeats)
{
	struct order order = { kind->view, kind->types, DEFAULT_S, DEFAULT_AT_MOST_S,
			       .repeats = repeats };

	if (seconds) {
		/* Its timeout is near. The time that it is spared goes to its next answer. */
		order.seconds = (double)seconds - (repeats ? GRACE_S : 0);
		order.at_most_s = order.seconds + GRACE_S;
	}
	return order;
}

enum http_status pprof_request_read(const struct http_client *client, const char *path,
				    struct pprof_request *request, struct error *err)
{
	const char *agent = http_header(client, "User-Agent") ?: "";
	const struct scraper *scraper =
		array_find(each, scrapers, after_prefix(agent, each->user_agent));
	const struct profile_kind *kind =
		array_find(each, kinds, strcmp(path + strlen(PPROF_PREFIX), each->name) == 0);
	struct query query = { .err = err };

	*err->text = '\0';
	http_visit_parameters(client, read_parameter, &query);
	request->kind = kind;
	request->from_scraper = scraper || query.cumulative;
	if (!kind || (!kind->view && !request->from_scraper)) {
		fail(err, ERROR_USAGE, "no such profile. Ask for profile, block, allocs or heap.");
		return STATUS_NOT_FOUND;
	}
	if (!query.says_cumulative)
		query.cumulative = scraper && (scraper->always_subtracts || !query.seconds);
	request->cumulative = kind->totals_types && query.cumulative;
	request->order = order_for(kind, query.seconds, request->from_scraper);
	if (scraper && query.seconds)
		request->order.at_most_s += scraper->patience_s;
	return *err->text ? STATUS_BAD_REQUEST : STATUS_OK;
}
