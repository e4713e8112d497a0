/* The N+1 pattern: one call for a list, and then one more for each of its items. */
#include <math.h>

#include "analyze/derive/endpoints.h"
#include "analyze/words.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"

/* The share of the endpoint's CPU samples that lie beneath the calling line. */
static double share_beneath(const struct profile *profile, const struct endpoint *endpoint,
			    const struct upstream *upstream)
{
	const struct frame *frames = profile->frames.items;
	double all = 0, beneath = 0;

	vec_for_each(sample, &profile->cpu_profile.samples) {
		if (endpoint_at(profile, sample->request.endpoint) != endpoint)
			continue;
		all += (double)sample->count;
		if (vec_find(each, &profile->stacks.items[sample->stack].frames,
			     frames[*each].line == upstream->line &&
				     text_is(frames[*each].function, upstream->function)))
			beneath += (double)sample->count;
	}
	return beneath > 0 ? beneath / all : 0;
}

struct repeated_call repeated_call_of(const struct profile *profile,
				      const struct endpoint *endpoint)
{
	double count = (double)endpoint->count;
	const struct upstream *upstream =
		vec_find(each, &endpoint->upstreams,
			 each->round_trips_per_request >= MANY_ROUND_TRIPS &&
				 !upstream_calls_overlap(endpoint, each));

	if (!upstream || !endpoint_has_requests(endpoint) || count <= 0)
		return (struct repeated_call){ 0 };
	double ms =
		fmin(upstream->ms_per_request + fmax(endpoint->demand_ms, 0) *
							share_beneath(profile, endpoint, upstream),
		     endpoint_busy_ms(endpoint) / count);

	return (struct repeated_call){ endpoint, upstream, ms,
				       fmax(count * ms *
						    (1 - 1 / upstream->round_trips_per_request) /
						    endpoints_busy_ms(profile),
					    0) };
}

struct repeated_call repeated_call_worst(const struct profile *profile)
{
	struct repeated_call worst = { 0 };

	vec_for_each(endpoint, &profile->requests.endpoints) {
		struct repeated_call call = repeated_call_of(profile, endpoint);

		if (call.cost > worst.cost)
			worst = call;
	}
	return worst;
}

const char *say_repeated_call(struct profile *profile, const struct upstream *upstream)
{
	const char *site = words_site(profile, upstream->function, upstream->file, upstream->line);

	return profile_textf(profile, "sends %s %.0f %s each%s%s",
			     words_name(profile, upstream_title(upstream), "an upstream"),
			     upstream->calls_per_request,
			     upstream_unit(upstream, upstream->calls_per_request),
			     *site ? ", from " : "", site);
}
