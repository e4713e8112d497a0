#include "serve/services/endpoints.h"

#include <math.h>
#include <string.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

#define NAME_COLUMNS 200
#define MOST_OF_A_SERVICE 200
#define MOST_IN_ALL 2000
#define OTHER_ENDPOINT "other"

static struct service_endpoint *find(const struct service *service, const char *name)
{
	return vec_find(each, &service->endpoints, strcmp(each->name, name) == 0);
}

static struct service_endpoint *endpoint_named(const struct services *services,
					       struct service *service, const char *name)
{
	AUTO_FREE char *label = escaped_clip(name, NAME_COLUMNS);
	struct service_endpoint *endpoint = find(service, label);

	if (endpoint)
		return endpoint;
	bool full = service->endpoints.len >= MOST_OF_A_SERVICE ||
		    vec_sum(each, &services->all, (double)each->endpoints.len) >= MOST_IN_ALL;

	if (full && (endpoint = find(service, OTHER_ENDPOINT)))
		return endpoint;
	endpoint = vec_push(&service->endpoints);
	*endpoint = (struct service_endpoint){ xstrdup(full ? OTHER_ENDPOINT : label),
					       .errors = NAN, .cpu_s = NAN, .demand_s = NAN };
	return endpoint;
}

static void add_if_known(double *sum, double part)
{
	if (!isnan(part))
		*sum = fmax(*sum, 0) + part;
}

void service_endpoints_add(const struct services *services, struct service *service,
			   const struct endpoint *of_interval)
{
	struct service_endpoint *endpoint = endpoint_named(services, service, of_interval->name);
	const struct traced_work *traced = &of_interval->traced;

	endpoint->seen_s = services->seconds;
	vec_for_each(bucket, &of_interval->histogram.buckets)
		if (bucket->count > 0)
			response_totals_add(&endpoint->responses, bucket->count,
					    fmax(bucket->total_ms, 0) / MS_PER_S);
	if (traced->count > 0 && !traced->in_tasks)
		endpoint->demand_s = traced->demand_ms / MS_PER_S;
	add_if_known(&endpoint->errors, count_value(of_interval->errors));
	add_if_known(&endpoint->cpu_s, endpoint->demand_s * (double)of_interval->count);
}

void service_endpoints_forget(struct service *service, double since_s)
{
	size_t kept = 0;

	vec_for_each(endpoint, &service->endpoints) {
		if (endpoint->seen_s < since_s)
			free(endpoint->name);
		else
			service->endpoints.items[kept++] = *endpoint;
	}
	service->endpoints.len = kept;
}
