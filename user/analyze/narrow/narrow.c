#include "analyze/narrow/narrow.h"

#include <math.h>
#include <string.h>

#include "analyze/derive/derive.h"
#include "analyze/derive/endpoints.h"
#include "analyze/derive/memory.h"
#include "analyze/derive/split.h"
#include "analyze/findings/findings.h"
#include "analyze/laws.h"
#include "analyze/narrow/contrasts.h"
#include "analyze/narrow/stacks.h"
#include "analyze/verdict/judge.h"
#include "profile/endpoints.h"
#include "profile/fields.h"

#define OF_THE_WHOLE "it is known only of the whole target; leave out --endpoint and --slow"

/* Whatever is only true of all requests together, and would be read as being of these. */
static void forget_the_rest(struct profile *part)
{
	profile_clear(part, stalls);
	profile_clear(part, places);
	profile_clear(part, hang);
	profile_clear(part, loop_blocks);
	profile_clear(part, pool);
	profile_clear(part, intervals);
	profile_clear(part, timed_stacks);
	profile_unavailable(part, "timed_stacks", OF_THE_WHOLE);
	profile_clear(part, preemptors);
	profile_clear(part, findings);
	profile_clear(part, requests.ports);
	capacity_unavailable(part, OF_THE_WHOLE);
	part->requests.round_trips = UNKNOWN_COUNT;
	profile_unavailable(part, "requests.round_trips", OF_THE_WHOLE);
}

static void narrow_requests(const struct cohort *cohort, struct profile *part)
{
	struct requests *requests = &part->requests;

	profile_clear(part, requests.histogram);
	profile_clear(part, requests.waits);
	if (cohort->name)
		profile_clear(part, requests.slowest);
	cohort_requests(cohort, requests);
	part->cpu.seconds = cohort_cpu_s(cohort);
	part->cpu.utilization =
		law_utilization(part->cpu.seconds, part->window.seconds, part->cpu.cores);
	requests->untimed = 0;
	requests->count_error = llround(
		sqrt(vec_sum(each, &requests->endpoints,
			     cohort->name && !cohort->slow && cohort_has_endpoint(cohort, each)
				     ? pow(fmax(count_value(each->count_error), 0), 2)
				     : 0)));
	requests->response_ms_error = (struct distribution){ 0 };
	requests->per_second = law_throughput((double)requests->count, part->window.seconds);
	requests->demand_ms = law_demand_ms(part->cpu.seconds, (double)requests->count);
	requests->in_flight = law_in_flight(requests->per_second, requests->response_ms.mean);
	if (isnan(part->cpu.seconds))
		profile_unavailable(part, "cpu", "no CPU sample fell in these requests");
	if (isnan(requests->demand_ms))
		profile_unavailable(part, "requests.demand_ms",
				    "no CPU sample fell in these requests");
}

static void narrow_endpoint(const struct cohort *cohort, const struct endpoint *whole,
			    struct endpoint *endpoint)
{
	struct requests own = { 0 };
	double count = (double)whole->count;

	if (cohort_has_endpoint(cohort, whole))
		cohort_requests_of(cohort, whole, &own);
	vec_free(&endpoint->histogram.buckets);
	vec_free(&endpoint->waits);
	endpoint->histogram = own.histogram;
	endpoint->waits = own.waits;
	if (!cohort->slow)
		return;
	endpoint->count = own.count;
	endpoint->count_error =
		count > 0
			? llround(count_value(whole->count_error) * sqrt((double)own.count / count))
			: 0;
	endpoint->response_ms = histogram_distribution(&own.histogram);
	endpoint->errors = UNKNOWN_COUNT;
	endpoint->traced = (struct traced_work){ .demand_ms = NAN, .demand_ms_error = NAN };
	vec_for_each(upstream, &endpoint->upstreams) {
		struct upstream_use use = cohort_use(cohort, whole, upstream);

		upstream->round_trips_per_request *=
			use.calls_per_request / upstream->calls_per_request;
		upstream->errors_per_request = NAN;
		upstream->calls_per_request = use.calls_per_request;
		upstream->ms_per_request = use.ms_per_request;
	}
	vec_keep(each, &endpoint->upstreams, each->calls_per_request > 0);
}

static void renumber(struct stack_request *request, const int64_t *places)
{
	if (request->endpoint != NO_ENDPOINT)
		request->endpoint = places[request->endpoint];
}

static bool keep_endpoint(const struct cohort *cohort, struct endpoint *endpoint, int64_t *place,
			  int64_t *kept)
{
	bool keeps = cohort->name ? cohort_has_endpoint(cohort, endpoint) : endpoint->count > 0;

	*place = keeps ? (*kept)++ : NO_ENDPOINT;
	if (!keeps)
		shape_free(&endpoint_shape, endpoint);
	return keeps;
}

static void drop_other_endpoints(const struct cohort *cohort, struct profile *part)
{
	__typeof__(part->requests.endpoints) *all = &part->requests.endpoints;
	AUTO_FREE int64_t *places = xcalloc(all->len, sizeof(*places));
	heap_site_list *lists[] = { &part->heap.sites, &part->heap.mmaps };
	int64_t kept = 0;

	vec_keep(each, all, keep_endpoint(cohort, each, &places[each - all->items], &kept));
	vec_for_each(sample, &part->cpu_profile.samples)
		renumber(&sample->request, places);
	vec_for_each(wait, &part->waits)
		vec_for_each(stack, &wait->stacks)
			renumber(&stack->request, places);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_for_each(site, lists[i])
			vec_for_each(stack, &site->stacks)
				renumber(&stack->request, places);
}

/* Their own time from the first read on, in place of the threads'. */
static void narrow_time(struct profile *part)
{
	const struct time_split whole = part->time;
	double served_s[PHASES] = { 0 };

	vec_for_each(bucket, &part->requests.histogram.buckets)
		for (int phase = 0; phase < PHASES; phase++)
			served_s[phase] += fmax(bucket->served_ms[phase], 0) / MS_PER_S;
	part->time = (struct time_split){ .on_cpu_s = fmax(part->cpu.seconds, 0),
					  .runnable_s = served_s[PHASE_RUNNABLE],
					  .throttled_s = served_s[PHASE_THROTTLED] };
	served_s[WAIT_OTHER] += served_s[PHASE_RUNTIME];
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		part->time.blocked_s += part->time.blocked_by_s[reason] = served_s[reason];
	vec_for_each(process, &part->processes) {
		vec_for_each(thread, &process->threads) {
			thread->time.runnable_s *=
				fmax(part->time.runnable_s / whole.runnable_s, 0);
			thread->time.throttled_s *=
				fmax(part->time.throttled_s / whole.throttled_s, 0);
		}
	}
}

static void describe(const struct cohort *cohort, struct profile *part)
{
	const struct response_histogram *histogram = &part->requests.histogram;
	const struct profile *whole = cohort->whole;

	part->narrowed = (struct narrowed){
		.seen = true,
		.endpoint = profile_text(part, cohort->name),
		.slow = cohort->slow,
		.from_ms = histogram->buckets.len ? histogram->buckets.items->from_ms : NAN,
		.request_share = (double)part->requests.count / (double)whole->requests.count,
		.cpu_share = quotient(part->cpu.seconds, whole->cpu.seconds),
		.others = UNKNOWN_COUNT,
		.others_ms = NAN,
	};
	profile_unavailable(part, "narrowed", "only --slow compares requests, if there are others");
	if (cohort->slow)
		find_contrasts(cohort, part);
}

int narrow_profile(const struct profile *whole, const struct narrowing *narrowing,
		   struct profile *part, struct error *err)
{
	struct cohort cohort;

	if (whole->narrowed.seen)
		return fail(err, ERROR_USAGE,
			    "this profile is narrowed already. Use the whole one.");
	if (cohort_choose(whole, narrowing, &cohort, err) < 0)
		return -1;
	profile_copy(whole, part);
	forget_the_rest(part);
	narrow_requests(&cohort, part);
	for (size_t i = 0; i < part->requests.endpoints.len; i++)
		narrow_endpoint(&cohort, &whole->requests.endpoints.items[i],
				&part->requests.endpoints.items[i]);
	narrow_samples(&cohort, part);
	narrow_waits(&cohort, part);
	narrow_heap(&cohort, part);
	drop_other_endpoints(&cohort, part);
	narrow_time(part);
	describe(&cohort, part);
	derive_split(part);
	derive_paths(part);
	derive_cpu_profile(part);
	derive_heap(part);
	if (cohort.slow) {
		derive_endpoints(part);
		derive_doubling(part);
	} else {
		vec_for_each(endpoint, &part->requests.endpoints)
			derive_endpoint_times(part, endpoint);
	}
	judge_narrowed(part);
	derive_findings(part);
	return 0;
}
