#include "serve/services/services.h"

#include <math.h>
#include <string.h>

#include "analyze/verdict/health.h"
#include "profile/backlog.h"
#include "serve/services/endpoints.h"
#include "util/alloc.h"
#include "util/units.h"

#define MOST_PAUSE_CPU_S 0.25 /* which runc uses to start it */
#define SHORTEST_CPU_USE_S 1.0
#define SHORTEST_JUDGED_S 3.0 /* a scrape can come a moment after another reading */

static void add_responses(struct service *service, const struct process_responses *part,
			  bool keeps_recent)
{
	response_totals_add(&service->responses, part->count, fmax(part->total_ms, 0) / MS_PER_S);
	if (keeps_recent)
		histogram_add(&service->recent.responses,
			      &(struct response_bucket){ .from_ms = part->from_ms,
							 .count = part->count,
							 .total_ms = part->total_ms });
}

/* Rounding can leave a share just below 0, and a counter that falls reads as a restart. */
static void add_time(struct time_split *sum, const struct time_split *part)
{
	sum->on_cpu_s += fmax(part->on_cpu_s, 0);
	sum->runnable_s += fmax(part->runnable_s, 0);
	sum->throttled_s += fmax(part->throttled_s, 0);
	sum->blocked_s += fmax(part->blocked_s, 0);
	sum->idle_s += fmax(part->idle_s, 0);
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		sum->blocked_by_s[reason] += fmax(part->blocked_by_s[reason], 0);
}

static double add_known(double sum, double part)
{
	return isnan(sum) ? part : sum + part;
}

static void add_process(struct service *service, const struct process *process)
{
	add_time(&service->time, &process->time);
	add_time(&service->recent.time, &process->time);
	if (process->memory.rss_bytes == UNKNOWN_COUNT)
		return;
	service->rss_bytes = add_known(service->rss_bytes, (double)process->memory.rss_bytes);
	*vec_push(&service->pids) = (int)process->pid;
}

/* A node has one for each pod. But under gVisor or Kata, the sandbox may do the pod's work. */
static bool is_pause_container(const struct services *services, const struct group *group)
{
	return !text_is(group->pod, "") && text_is(group->container, "") &&
	       group->cpu.seconds < MOST_PAUSE_CPU_S && !service_is_known(services, group);
}

/* `sums` has one for each service. */
static void add_group(struct services *services, const struct profile *interval,
		      const struct group *group, struct process_sum *sums, double start_s)
{
	double cores[MAX_SERVICES + 1] = { 0 };

	vec_for_each(process, &interval->processes) {
		if (process->group != group->name)
			continue;

		struct service *service = service_of(services, group, process->name, start_s);

		service->seen_s = services->seconds;
		cores[service - services->all.items] += process->cpu.cores;
		add_process(service, process);
		process_sum_add(&sums[service - services->all.items], process);
	}
	vec_for_each(part, &interval->responses)
		if (part->group == group->name && part->count > 0)
			add_responses(service_of(services, group, part->process, start_s), part,
				      services->keeps_recent);
	vec_for_each(endpoint, &interval->requests.endpoints)
		if (services->keeps_endpoints && endpoint->count > 0 &&
		    text_is(endpoint->group, group->name))
			service_endpoints_add(
				services, service_of(services, group, endpoint->process, start_s),
				endpoint);
	for (size_t i = 0; i < services->all.len; i++) {
		struct service *service = &services->all.items[i];

		if (cores[i] > 0)
			service->cores =
				fmin(add_known(service->cores, fmin(cores[i], group->cpu.cores)),
				     interval->cpu.cores);
	}
}

static void judge(struct service *service, struct process_sum *sum, double seconds)
{
	service->judged = service->judged ?: xcalloc(1, sizeof(*sum));
	sum->seconds = seconds;
	process_sum_extend(sum, service->judged, SHORTEST_JUDGED_S);
	*service->judged = *sum;
	service->health = process_sum_health(sum, service->cores);
	service->open = backlog_open(&sum->backlog);
	service->listens |= sum->backlog.seen;
	service->refused += sum->backlog.refused;
	service->abandoned += sum->backlog.abandoned;
}

static void update_limits(struct service *service, double now_s)
{
	double seconds = now_s - service->cpu_mark_s;

	if (!service->pids.len) {
		memset(service->limits, 0, sizeof(service->limits));
		service->limits_due_s = 0;
	}
	if (seconds < SHORTEST_CPU_USE_S)
		return;
	if (service->pids.len && service->cores > 0)
		service->limits[RESOURCE_CPU] = (struct service_limit){
			(service->time.on_cpu_s - service->cpu_at_mark_s) / seconds, service->cores
		};
	service->cpu_mark_s = now_s;
	service->cpu_at_mark_s = service->time.on_cpu_s;
}

static void add_loss(struct services *services, const struct named_count *loss)
{
	struct loss_total *total = vec_find(each, &services->lost, text_is(loss->name, each->name));

	if (!total) {
		total = vec_push(&services->lost);
		snprintf(total->name, sizeof(total->name), "%s", loss->name);
	}
	if (loss->count > total->by_collector) {
		total->count += loss->count - total->by_collector;
		total->by_collector = loss->count;
	}
}

void services_add(struct services *services, const struct profile *interval, double grace_s)
{
	AUTO_FREE struct process_sum *sums = xcalloc(MAX_SERVICES + 1, sizeof(*sums));
	double start_s = services->seconds;

	services->seconds += interval->window.seconds;
	vec_for_each(service, &services->all) {
		service->cores = service->rss_bytes = NAN;
		service->pids.len = 0;
	}
	vec_for_each(group, &interval->groups)
		if (!is_pause_container(services, group))
			add_group(services, interval, group, sums, start_s);
	for (size_t i = 0; i < services->all.len; i++)
		judge(&services->all.items[i], &sums[i], interval->window.seconds);
	services_forget(services, services->seconds - grace_s);
	vec_for_each(service, &services->all)
		update_limits(service, services->seconds);
	vec_for_each(loss, &interval->lost)
		add_loss(services, loss);
	/* A new collector does not know what the last one's keepers used. */
	services->self_cpu_s = fmax(services->self_cpu_s, interval->self_cost.cpu_s);
	services->self_bytes = count_value(interval->self_cost.rss_bytes);
}

void services_change_collector(struct services *services)
{
	vec_for_each(total, &services->lost)
		total->by_collector = 0;
}

void services_free(struct services *services)
{
	services_forget(services, INFINITY);
	vec_free(&services->all);
	vec_free(&services->lost);
}
