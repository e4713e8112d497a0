#include "profile/endpoints.h"

#include <math.h>

#include "profile/stacks.h"

#define NOTABLE_REQUESTS 0.01
#define NOTABLE_TIME 0.05
#define FEWEST_REQUESTS 3
#define OVERLAP_RATIO 1.5

static const struct upstream_words {
	const char *protocol, *title, *unit, *units;
} upstream_words[] = {
	{ "postgresql", "PostgreSQL", "query", "queries" },
	{ "mysql", "MySQL", "query", "queries" },
	{ "resp", "Redis", "command", "commands" },
	{ "memcached", "memcached", "command", "commands" },
};

const struct endpoint *endpoint_at(const struct profile *profile, int64_t index)
{
	return index >= 0 && (uint64_t)index < profile->requests.endpoints.len
		       ? &profile->requests.endpoints.items[index]
		       : NULL;
}

bool endpoint_has_requests(const struct endpoint *endpoint)
{
	return endpoint->kind != ENDPOINT_UNKNOWN && endpoint->kind != ENDPOINT_NONE;
}

double endpoint_busy_ms(const struct endpoint *endpoint)
{
	return fmax((endpoint->response_ms.mean - fmax(endpoint->queued_ms, 0)) *
			    count_value(endpoint->count),
		    0);
}

double endpoints_busy_ms(const struct profile *profile)
{
	return vec_sum(endpoint, &profile->requests.endpoints, endpoint_busy_ms(endpoint));
}

bool endpoints_differ(const struct profile *profile)
{
	double least_count = NOTABLE_REQUESTS * (double)profile->requests.count;
	double least_ms = NOTABLE_TIME * endpoints_busy_ms(profile);

	return vec_sum(each, &profile->requests.endpoints,
		       each->kind == ENDPOINT_NAMED &&
			       ((double)each->count >= fmax(least_count, FEWEST_REQUESTS) ||
				(each->count > 0 && endpoint_busy_ms(each) >= least_ms))) > 1;
}

double endpoints_unknown_ratio(const struct profile *profile)
{
	const __typeof__(profile->requests.endpoints) *all = &profile->requests.endpoints;
	double unknown =
		vec_sum(each, all, each->kind == ENDPOINT_UNKNOWN ? fmax(each->cpu_s, 0) : 0);
	double known = vec_sum(each, all, endpoint_has_requests(each) ? fmax(each->cpu_s, 0) : 0);

	return unknown > 0 ? unknown / known : 0;
}

bool endpoints_are_mostly_unknown(const struct profile *profile)
{
	return endpoints_unknown_ratio(profile) > 1;
}

bool upstream_calls_overlap(const struct endpoint *endpoint, const struct upstream *upstream)
{
	return upstream->ms_per_request > OVERLAP_RATIO * endpoint->response_ms.mean;
}

static const struct upstream_words *words_of(const struct upstream *upstream)
{
	return array_find(each, upstream_words, text_is(each->protocol, upstream->protocol));
}

const char *upstream_title(const struct upstream *upstream)
{
	return words_of(upstream) ? words_of(upstream)->title : text_or_empty(upstream->peer);
}

const char *upstream_unit(const struct upstream *upstream, double count)
{
	const struct upstream_words *words = words_of(upstream);

	if (fabs(count - 1) < 0.05)
		return words ? words->unit : "call";
	return words ? words->units : "calls";
}
