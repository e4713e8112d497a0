#include "render/text/endpoints.h"

#include <math.h>
#include <string.h>

#include "profile/endpoints.h"
#include "profile/waits.h"
#include "render/text/bars.h"
#include "util/prefix.h"

#define LARGE_PART 0.3 /* of the time from the read on */

/* A port alone is on this machine. */
static const char *short_title(const struct upstream *upstream)
{
	const char *title = upstream_title(upstream);

	return after_prefix(title, "127.0.0.1:") ? strchr(title, ':') : title;
}

/* An upstream, if that explains more than the largest part's own name does. */
struct figure label_of_endpoint_time(const struct profile *profile, const struct endpoint *endpoint)
{
	const struct path_part *part = endpoint->path.parts.len ? endpoint->path.parts.items : NULL;
	const struct upstream *upstream =
		endpoint->upstreams.len ? endpoint->upstreams.items : NULL;
	double served_ms = endpoint_busy_ms(endpoint) / count_value(endpoint->count);

	if (upstream && endpoint_has_requests(endpoint) &&
	    (upstream->ms_per_request >= (upstream->round_trips_per_request >= MANY_ROUND_TRIPS
						  ? LARGE_PART * LARGE_PART * served_ms
						  : LARGE_PART * endpoint->response_ms.mean)))
		return figure_format(
			"%s, %s %s", figure_name(short_title(upstream)).text,
			figure_format(upstream->calls_per_request < 0.95 ? "%.2f" : "%.0f",
				      upstream->calls_per_request)
				.text,
			upstream_unit(upstream, round(upstream->calls_per_request)));
	return part ? label_of_part(profile, part) : (struct figure){ "" };
}

struct figure label_of_all_time(const struct profile *profile)
{
	const struct request_path *path = &profile->requests.path.mean;
	const struct wait *wait =
		path->parts.len ? wait_at(profile, path->parts.items->wait) : NULL;

	vec_for_each(endpoint, &profile->requests.endpoints)
		vec_for_each(upstream, &endpoint->upstreams)
			if (wait && text_is(wait->object, upstream->peer))
				return figure_name(upstream_title(upstream));
	return path->parts.len ? label_of_part(profile, path->parts.items) : (struct figure){ "" };
}

struct figure figure_or_dash(bool is_estimate, double value, struct figure (*write)(double))
{
	return isnan(value) ? (struct figure){ "-" } : figure_estimate(is_estimate, value, write);
}

struct figure figure_demand(const struct profile *profile, const struct endpoint *endpoint)
{
	if (isfinite(endpoint->demand_ms) && endpoints_unknown_ratio(profile) > UNSURE_RATIO)
		return figure_format(">%s", figure_ms(endpoint->demand_ms).text);
	return figure_or_dash(endpoint->demand_ms_error > 0.05 * endpoint->demand_ms ||
				      endpoint->unsure_share > UNSURE_RATIO,
			      endpoint->demand_ms, figure_ms);
}
