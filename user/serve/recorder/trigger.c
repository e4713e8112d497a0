#include "serve/recorder/trigger.h"

#include <fnmatch.h>
#include <math.h>

#include "analyze/laws.h"
#include "util/alloc.h"

static const char *const measured_keys[] = {
	"cpu.*",
	"time.*",
	"requests.@(count|per_second|demand_ms|in_flight|response_ms.@(mean|p50|p95|p99))",
	"memory.rss_bytes",
	"budgets.@(cpu|memory|fds|pids).*",
};

static bool is_measured(const struct key *key)
{
	return array_find(pattern, measured_keys,
			  fnmatch(*pattern, key->text, FNM_EXTMATCH | FNM_CASEFOLD) == 0);
}

int trigger_check_rules(const budget_list *rules, struct error *err)
{
	vec_for_each(rule, rules)
		if (!is_measured(&rule->key))
			return fail(err, ERROR_USAGE,
				    "serve does not measure %s. It has cpu.*, time.*, "
				    "memory.rss_bytes, budgets.{cpu,memory,fds,pids}.*, "
				    "requests.{count,per_second,demand_ms,in_flight} and "
				    "requests.response_ms.{mean,p50,p95,p99}.",
				    rule->key.text);
	return 0;
}

/* Adds the interval to a run of them, or ends the run. */
static bool remains_close(double *close_s, double utilization, double seconds, double patience_s)
{
	*close_s = utilization >= ALERT_UTILIZATION ? *close_s + seconds : 0;
	return *close_s >= patience_s;
}

static char *judge_rule(const struct budget_result *result, double *close_s, double seconds,
			double patience_s)
{
	bool remains = remains_close(close_s, result->utilization, seconds, patience_s);

	if (result->outcome == OUTCOME_BROKEN)
		return xasprintf("broke the budget %s%s%g with %g", result->key, result->relation,
				 result->limit, result->value);
	return remains ? xasprintf("stayed over 80%% of the budget %s%s%g for %.1f s, lately at %g",
				   result->key, result->relation, result->limit, *close_s,
				   result->value)
		       : NULL;
}

static char *judge_resource(enum resource resource, const struct profile *figures, double *close_s,
			    double patience_s)
{
	const char *name = resource_names[resource];
	struct resource_limit found = { .limit = 1 };
	bool remains;

	vec_for_each(use, &figures->limits)
		if (use->resource == resource && use->limit > 0)
			found = *use;
	remains = remains_close(close_s, found.used / found.limit, figures->window.seconds,
				patience_s);
	if (found.used >= found.limit)
		return xasprintf("reached its %s limit, with %.10g of %.10g", name, found.used,
				 found.limit);
	return remains ? xasprintf("stayed over 80%% of its %s limit for %.1f s, lately with "
				   "%.10g of %.10g",
				   name, *close_s, found.used, found.limit)
		       : NULL;
}

static void keep_first(char **first, char *reason)
{
	if (*first)
		free(reason);
	else
		*first = reason;
}

static void add_requests(struct profile *figures, const struct service *service)
{
	struct requests *requests = &figures->requests;

	requests->seen =
		service->responses.count > 0; /* a server that has stalled has a rate of 0 */
	requests->count = histogram_count(&service->recent.responses);
	requests->response_ms = histogram_distribution(&service->recent.responses);
	requests->per_second = law_throughput((double)requests->count, figures->window.seconds);
	requests->demand_ms = law_demand_ms(figures->cpu.seconds, (double)requests->count);
	requests->in_flight = law_in_flight(requests->per_second, requests->response_ms.mean);
}

static void add_limits(struct profile *figures, const struct service *service)
{
	for (enum resource kind = 0; kind < SERVICE_LIMITS; kind++) {
		struct service_limit level = service->limits[kind];

		if (kind == RESOURCE_CPU)
			level = (struct service_limit){
				figures->cpu.seconds / figures->window.seconds, service->cores
			};
		if (level.limit > 0)
			*vec_push(&figures->limits) =
				(struct resource_limit){ .resource = kind,
							 .used = level.used,
							 .limit = level.limit,
							 .utilization = level.used / level.limit };
	}
}

/* It has the keys of measured_keys, and no others. */
static struct profile figures_of(const struct service *service, double seconds)
{
	double cpu_s = service->recent.time.on_cpu_s;
	struct profile figures = {
		.window.seconds = seconds,
		.cpu = { cpu_s, service->cores, law_utilization(cpu_s, seconds, service->cores) },
		.time = service->recent.time,
		.memory.rss_bytes =
			isnan(service->rss_bytes) ? UNKNOWN_COUNT : (int64_t)service->rss_bytes,
	};

	add_requests(&figures, service);
	add_limits(&figures, service);
	return figures;
}

char *trigger_judge(struct trigger *trigger, const budget_list *rules,
		    const struct service *service, double seconds, double patience_s)
{
	struct profile figures = figures_of(service, seconds);
	struct gate_report report = { 0 };
	char *reason = NULL;
	double *close_s;

	while (trigger->close_s.len < rules->len + SERVICE_LIMITS)
		vec_push(&trigger->close_s);
	close_s = trigger->close_s.items;
	budgets_evaluate(rules, &figures, &report);
	vec_for_each(result, &report.budgets)
		keep_first(&reason, judge_rule(result, close_s++, seconds, patience_s));
	for (enum resource kind = 0; kind < SERVICE_LIMITS; kind++)
		keep_first(&reason, judge_resource(kind, &figures, close_s++, patience_s));
	gate_report_free(&report);
	profile_free(&figures);
	return reason;
}
