#include "analyze/derive/endpoints.h"

#include <math.h>

#include "analyze/derive/derive.h"
#include "analyze/derive/handlers.h"
#include "analyze/derive/split.h"
#include "analyze/laws.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"

#define MOSTLY_TRACED 0.5
#define ALL_TRACED 0.9
#define FEWEST_UNKNOWN_SAMPLES 5

/* The CPU samples of each endpoint, and in the last place of all. The caller frees them. */
static double *count_samples(const struct profile *profile)
{
	size_t count = profile->requests.endpoints.len;
	double *samples = xcalloc(count + 1, sizeof(*samples));

	if (*text_or_empty(profile->cpu_profile.event))
		return samples;
	vec_for_each(sample, &profile->cpu_profile.samples) {
		if (endpoint_at(profile, sample->request.endpoint))
			samples[sample->request.endpoint] += (double)sample->count;
		samples[count] += (double)sample->count;
	}
	return samples;
}

/* Of the two measures, the one that has seen more of it. */
static enum demand_source source_for(const struct endpoint *endpoint, double samples)
{
	const struct traced_work *traced = &endpoint->traced;
	bool is_traced = traced->count > 0 && !traced->in_tasks && traced->share >= MOSTLY_TRACED;

	if (is_traced && ((double)traced->count >= samples ||
			  (double)traced->count >= ALL_TRACED * (double)endpoint->count))
		return DEMAND_TRACED;
	/* So few would cast doubt on every other row by mere chance. */
	if (endpoint->kind == ENDPOINT_UNKNOWN && samples < FEWEST_UNKNOWN_SAMPLES)
		return DEMAND_NONE;
	return samples > 0 ? DEMAND_SAMPLES : DEMAND_NONE;
}

static void derive_cpu(struct endpoint *endpoint, double samples, double sample_s)
{
	const struct traced_work *traced = &endpoint->traced;
	double count = count_value(endpoint->count);

	endpoint->demand_source = source_for(endpoint, samples);
	endpoint->demand_ms = endpoint->demand_ms_error = endpoint->cpu_s = NAN;
	endpoint->unsure_share = 0;
	if (endpoint->demand_source == DEMAND_TRACED) {
		endpoint->demand_ms = traced->demand_ms;
		endpoint->demand_ms_error = traced->demand_ms_error;
		endpoint->cpu_s = traced->demand_ms * count / MS_PER_S + traced->unanswered_cpu_s;
		endpoint->unsure_share = traced->unsure_share;
	} else if (endpoint->demand_source == DEMAND_SAMPLES) {
		endpoint->cpu_s = samples * sample_s;
		endpoint->demand_ms = law_demand_ms(endpoint->cpu_s, count);
		endpoint->demand_ms_error =
			endpoint->demand_ms * hypot(SIGMAS_95 / sqrt(samples),
						    count_value(endpoint->count_error) / count);
	} else if (!endpoint_has_requests(endpoint)) {
		endpoint->cpu_s = traced->unanswered_cpu_s;
	}
}

/* The rows add up: the last has the rest, and estimates that are too large together shrink. */
static void share_out_cpu(struct profile *profile)
{
	__typeof__(profile->requests.endpoints) *all = &profile->requests.endpoints;
	double known_s = vec_sum(each, all, each->kind == ENDPOINT_NONE ? 0 : fmax(each->cpu_s, 0));
	double scale = known_s > profile->cpu.seconds ? profile->cpu.seconds / known_s : 1;

	vec_for_each(endpoint, all) {
		endpoint->demand_ms *= scale;
		endpoint->cpu_s = endpoint->kind == ENDPOINT_NONE
					  ? fmax(profile->cpu.seconds - known_s, 0)
					  : endpoint->cpu_s * scale;
		endpoint->cpu_share = quotient(endpoint->cpu_s, profile->cpu.seconds);
	}
}

void derive_endpoint_times(const struct profile *profile, struct endpoint *endpoint)
{
	struct requests own = { .response_ms = endpoint->response_ms,
				.histogram = endpoint->histogram,
				.waits = endpoint->waits };

	split_requests(&own);
	for (int phase = 0; phase < PHASES; phase++)
		endpoint->split_ms[phase] = own.split_ms[phase];
	endpoint->queued_ms = own.queued_ms;
	derive_mean_path(profile, &own, &endpoint->path);
}

static void explain_nulls(struct profile *profile)
{
	static const char *const of_requests[] = { "response_ms", "slow_from_ms", "split_ms",
						   "queued_ms",	  "path",	  "traced" };

	for (size_t i = 0; i < ARRAY_LEN(of_requests); i++)
		profile_unavailable(
			profile, profile_textf(profile, "requests.endpoints.%s", of_requests[i]),
			"the row has no request that was answered, or none that was timed");
	profile_unavailable(profile, "requests.endpoints.errors",
			    "no reply's status could be read");
	profile_unavailable(profile, "requests.endpoints.upstreams",
			    "none of those requests was traced");
	profile_unavailable(profile, "requests.endpoints",
			    "the row has no requests, or too few for the sample of requests or of "
			    "CPU time; try --endpoints exact, or a higher -F");
}

void derive_endpoints(struct profile *profile)
{
	struct requests *requests = &profile->requests;

	if (!requests->endpoints.len)
		return;
	label_by_handlers(profile);
	AUTO_FREE double *samples = count_samples(profile);
	double sample_s = quotient(profile->cpu.seconds, samples[requests->endpoints.len]);

	vec_for_each(endpoint, &requests->endpoints) {
		/* Only a stack that was taken in it shows that it has any. */
		if (!endpoint->count && endpoint_has_requests(endpoint) &&
		    requests->endpoints_mode == ENDPOINTS_SAMPLED &&
		    !endpoint->traced.unanswered_cpu_s)
			endpoint->count = endpoint->count_error = UNKNOWN_COUNT;
		endpoint->per_second =
			law_throughput(count_value(endpoint->count), profile->window.seconds);
		derive_cpu(endpoint, samples[endpoint - requests->endpoints.items], sample_s);
		derive_endpoint_times(profile, endpoint);
	}
	share_out_cpu(profile);
	explain_nulls(profile);
}

/* Its use of whatever sets the ceiling, in any unit. */
static double use_of_limit(const struct profile *profile, const struct endpoint *endpoint)
{
	const struct capacity *capacity = &profile->capacity;

	if (!endpoint_has_requests(endpoint))
		return 0;
	if (capacity->limited_by != CEILING_WAIT)
		return fmax(endpoint->cpu_s, 0);
	if (capacity->wait == NO_WAIT)
		return endpoint_busy_ms(endpoint);
	/* A lock's own waiters need not be those that hold it. */
	return profile->waits.items[capacity->wait].reason == WAIT_LOCK
		       ? NAN
		       : vec_sum(part, &endpoint->waits,
				 part->wait == capacity->wait ? part->served_ms : 0);
}

/* CPU time that belongs to no request is taken to grow with their number. */
void derive_doubling(struct profile *profile)
{
	struct requests *requests = &profile->requests;
	double used = vec_sum(each, &requests->endpoints, use_of_limit(profile, each));
	double known =
		profile->capacity.limited_by == CEILING_WAIT ? 1 : used / profile->cpu.seconds;
	bool knows_cpu = !endpoints_are_mostly_unknown(profile);

	vec_for_each(endpoint, &requests->endpoints) {
		double more = endpoint_has_requests(endpoint) && endpoint->count > 0 &&
					      ((knows_cpu && isfinite(endpoint->demand_ms)) ||
					       profile->capacity.limited_by == CEILING_WAIT)
				      ? endpoint->per_second / requests->per_second
				      : NAN;
		double dearer = known * use_of_limit(profile, endpoint) / used + (1 - known) * more;

		endpoint->doubled.per_second = requests->per_second * (1 + more);
		endpoint->doubled.ceiling = profile->capacity.ceiling * (1 + more) / (1 + dearer);
		endpoint->doubled.headroom =
			capacity_headroom(endpoint->doubled.per_second, endpoint->doubled.ceiling);
	}
	if (requests->endpoints.len)
		profile_unavailable(
			profile, "requests.endpoints.doubled",
			"there is no ceiling, a lock sets it, or the row's cost is unknown");
}
