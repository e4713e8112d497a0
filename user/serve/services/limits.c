#include "serve/services/limits.h"

#include <math.h>

#include "util/clock.h"

#define EVERY_S 4.0
#define CORE_SHARE 0.001
#define MAX_DEBT_S 0.02

static struct service_limit use_of(const struct usage *usage)
{
	return (struct service_limit){ usage->used, usage->limit };
}

static void read_service(struct limits_reader *reader, struct service *service)
{
	struct limits now = { 0 };

	limits_read(reader, service->pids.items, service->pids.len, &now);
	/* Else the reader has fallen back on the cgroups of the service before. */
	if (!vec_find(pid, &service->pids, rlimits_of(*pid).fds > 0))
		return;
	service->limits[RESOURCE_MEMORY] =
		now.cgroup_memory.limit > 0
			? use_of(&now.cgroup_memory)
			: (struct service_limit){ service->rss_bytes, now.machine_memory.limit };
	service->limits[RESOURCE_FDS] = use_of(&now.fds);
	service->limits[RESOURCE_PIDS] =
		use_of(now.tasks.limit > 0 ? &now.tasks : &now.machine_tasks);
}

static struct service *longest_due(const struct services *services)
{
	struct service *due = NULL;

	vec_for_each(service, &services->all)
		if (service->pids.len && service->limits_due_s <= services->seconds &&
		    (!due || service->limits_due_s < due->limits_due_s))
			due = service;
	return due;
}

void service_limits_step(struct service_limits *limits, struct services *services)
{
	struct service *service;

	limits->debt_s =
		fmax(0, limits->debt_s - (services->seconds - limits->stepped_s) * CORE_SHARE);
	limits->stepped_s = services->seconds;
	while (limits->debt_s < MAX_DEBT_S && (service = longest_due(services))) {
		uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		read_service(&limits->reader, service);
		service->limits_due_s = services->seconds + EVERY_S;
		limits->debt_s += (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) / NS_PER_S;
	}
}
