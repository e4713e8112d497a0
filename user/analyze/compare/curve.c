#include "analyze/compare/curve.h"

#include <math.h>
#include <string.h>

#include "analyze/laws.h"
#include "analyze/words.h"
#include "profile/stacks.h"

#define LEAST_SPREAD 1.25 /* of the highest X to the lowest */
#define LEAST_INTERVAL_REQUESTS 10
#define LEAST_INTERVAL_S 0.5
#define FULL 0.9
#define KNEE_FACTOR 2
#define FAR_PROJECTION 4

static bool is_positive(double value)
{
	return isfinite(value) && value > 0;
}

static bool add_point(struct curve *curve, struct curve_point point)
{
	if (!is_positive(point.per_second) || !is_positive(point.response_ms))
		return false;
	if (!is_positive(point.ceiling))
		point.ceiling = NAN;
	if (!is_positive(point.in_flight))
		point.in_flight = law_in_flight(point.per_second, point.response_ms);
	*vec_push(&curve->points) = point;
	return true;
}

static struct curve_point point_of_profile(const struct profile *profile, const char *file)
{
	const struct requests *requests = &profile->requests;

	return (struct curve_point){
		.label = file,
		.count = requests->count,
		.per_second = requests->seen ? requests->per_second : NAN,
		.response_ms = requests->response_ms.mean,
		.p99_ms = requests->response_ms.p99,
		.demand_ms = requests->demand_ms,
		.utilization = profile->cpu.utilization,
		.in_flight = requests->in_flight,
		.ceiling = profile->capacity.ceiling,
		.limited_by = profile->capacity.limited_by,
	};
}

/* A ceiling that CPU time sets moves with D. One that a wait sets is known only for the window. */
static double interval_ceiling(const struct profile *profile, const struct interval *interval)
{
	if (profile->capacity.limited_by == CEILING_WAIT)
		return profile->capacity.ceiling;
	return profile->capacity.ceiling * profile->requests.demand_ms /
	       interval->requests.demand_ms;
}

static void add_intervals(struct curve *curve, struct profile *profile)
{
	vec_for_each(interval, &profile->intervals) {
		const struct process_requests *requests = &interval->requests;

		if (!requests->seen || requests->count < LEAST_INTERVAL_REQUESTS ||
		    !(interval->seconds >= LEAST_INTERVAL_S))
			continue;
		add_point(curve, (struct curve_point){
					 .label = profile_textf(
						 profile, "%.0f s to %.0f s", interval->start_s,
						 interval->start_s + interval->seconds),
					 .count = requests->count,
					 .per_second = requests->per_second,
					 .response_ms = requests->response_ms.mean,
					 .p99_ms = requests->response_ms.p99,
					 .demand_ms = requests->demand_ms,
					 .utilization = interval->cpu.utilization,
					 .in_flight = requests->in_flight,
					 .ceiling = interval_ceiling(profile, interval),
					 .limited_by = profile->capacity.limited_by,
				 });
	}
}

static int gather(struct profile *profiles, const char *const *files, size_t count,
		  struct curve *curve, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		if (!add_point(curve, point_of_profile(&profiles[i], files[i])))
			return fail(
				err, ERROR_USAGE,
				"%.200s has no requests, so it has no X or R. Profile the target "
				"under load; --request says what a request is when sockets don't.",
				files[i]);
	if (count > 1)
		return 0;
	curve->points.len = 0;
	add_intervals(curve, profiles);
	if (curve->points.len < 2)
		return fail(err, ERROR_USAGE,
			    "%.200s has fewer than two intervals with %d requests or more. Give "
			    "several profiles, or a longer one during which the load rises.",
			    files[0], LEAST_INTERVAL_REQUESTS);
	return 0;
}

COMPARISON(by_throughput, struct curve_point,
	   ASCENDING(a->per_second, b->per_second) ?: ASCENDING(a->response_ms, b->response_ms))

static const struct curve_point *busiest(const struct curve *curve)
{
	return &curve->points.items[curve->points.len - 1];
}

/* Without those that were never answered, such as long polls: they say nothing of the load. */
static double answered_in_flight(const struct curve_point *point)
{
	return law_in_flight(point->per_second, point->response_ms);
}

/* Its bottleneck is full, or, at the top, twice the requests in flight brought no more X. */
static void mark_saturated(struct curve *curve)
{
	double top = FULL * busiest(curve)->per_second, fewest = INFINITY;

	vec_for_each(point, &curve->points)
		if (point->per_second >= top)
			fewest = fmin(fewest, answered_in_flight(point));
	vec_for_each(point, &curve->points)
		point->saturated = point->per_second >= FULL * point->ceiling ||
				   (point->per_second >= top &&
				    answered_in_flight(point) >= 2 * fmax(fewest, 1));
}

static const char *say_rate(struct profile *texts, double per_second)
{
	return profile_textf(texts, per_second < 100 || per_second > 1e12 ? "%.3g" : "%.0f",
			     per_second);
}

static const char *say_limit(enum ceiling_cause limited_by)
{
	if (limited_by == CEILING_THREAD)
		return "the serving threads";
	if (limited_by == CEILING_QUOTA)
		return "the CPU quota";
	return limited_by == CEILING_WAIT ? "a lock or a disk" : "the cores";
}

/* From the busiest point with room to spare, since a request costs more at light load. */
static void find_ceiling(struct curve *curve, struct profile *texts)
{
	const struct curve_point *from = NULL, *full = NULL;
	const char *text =
		"No point has both room to spare and a known limit, so none is projected.";

	vec_for_each(point, &curve->points) {
		if (point->saturated)
			full = point;
		else if (!isnan(point->ceiling))
			from = point;
	}
	curve->ceiling.projected = from ? from->ceiling : NAN;
	curve->ceiling.from_per_second = from ? from->per_second : NAN;
	curve->ceiling.limited_by = from ? from->limited_by : CEILING_NONE;
	/* No ceiling lies below a rate that was reached. */
	curve->ceiling.measured = full ? busiest(curve)->per_second : NAN;
	if (from)
		text = profile_textf(
			texts,
			"Projected: %s a second, from %s, where %s a second kept %s %s busy.",
			say_rate(texts, from->ceiling),
			words_name(texts, path_tail(from->label), "a point"),
			say_rate(texts, from->per_second), say_limit(from->limited_by),
			words_share(texts, from->per_second / from->ceiling));
	curve->ceiling.text =
		full ? profile_textf(texts, "%s Measured: %s a second.", text,
				     say_rate(texts, curve->ceiling.measured))
		     : profile_textf(texts, "%s No point is saturated, so none is measured.", text);
}

/* In a single queue 1/R falls in a straight line with X, and reaches 0 at the ceiling. */
static double crossing(const struct curve_point *below, double per_second, double response_ms,
		       double at_ms)
{
	double share =
		(1 / below->response_ms - 1 / at_ms) / (1 / below->response_ms - 1 / response_ms);

	return below->per_second + share * (per_second - below->per_second);
}

static const char *knee_basis(const struct curve *curve, double at_ms)
{
	if (curve->knee.measured)
		return "interpolated between two points";
	if (vec_find(point, &curve->points, point->response_ms >= at_ms))
		return "only lighter loads were that slow, so this assumes a single queue";
	return "no point is that slow, so this assumes a single queue";
}

/* Where R passes twice its lowest value for the last time. */
static void find_knee(struct curve *curve, struct profile *texts)
{
	const struct curve_point *below = curve->points.items;
	double at_ms = KNEE_FACTOR * curve->base_ms;
	double ceiling = curve->ceiling.projected;

	vec_for_each(point, &curve->points)
		if (point->response_ms < at_ms)
			below = point;
	curve->knee.measured = below != busiest(curve);
	curve->knee.response_ms = at_ms;
	if (curve->knee.measured)
		curve->knee.per_second =
			crossing(below, below[1].per_second, below[1].response_ms, at_ms);
	else if (!isnan(curve->ceiling.measured))
		curve->knee.per_second = curve->ceiling.measured;
	else if (ceiling > below->per_second)
		curve->knee.per_second = crossing(below, ceiling, INFINITY, at_ms);
	else
		curve->knee.per_second = curve->knee.response_ms = NAN;
	if (isnan(curve->knee.per_second))
		curve->knee.text = "Not reached, and there is no ceiling to project it from.";
	else
		curve->knee.text =
			profile_textf(texts, "At %s a second R reaches %s, twice its lowest: %s.",
				      say_rate(texts, curve->knee.per_second),
				      words_ms(texts, at_ms), knee_basis(curve, at_ms));
}

static void summarize(struct curve *curve, struct profile *texts)
{
	bool measured = !isnan(curve->ceiling.measured);
	double ceiling = measured ? curve->ceiling.measured : curve->ceiling.projected;
	const char *knee = "Response time does not double at these loads";

	if (!isnan(curve->knee.per_second))
		knee = profile_textf(texts, "Response time %s at about %s %ss a second",
				     curve->knee.measured ? "doubles" : "should double",
				     say_rate(texts, curve->knee.per_second), curve->unit);
	if (isnan(ceiling))
		curve->summary = profile_textf(texts, "%s, and the ceiling is unknown.", knee);
	else
		curve->summary = profile_textf(texts, "%s, and the ceiling is %s at %s.", knee,
					       measured ? "measured" : "projected",
					       say_rate(texts, ceiling));
}

static void add_warnings(struct curve *curve, const struct profile *profiles, size_t count)
{
	bool targets = false, cores = false, units = false, starved = false;

	for (size_t i = 0; i < count; i++) {
		targets |= !text_is(profiles[i].target.name, curve->target);
		cores |= fabs(profiles[i].cpu.cores - profiles->cpu.cores) > 0.01;
		units |= profiles[i].requests.unit != profiles->requests.unit ||
			 profiles[i].requests.source != profiles->requests.source;
		starved |= profiles[i].verdict.kind == VERDICT_STARVED;
	}
	if (targets)
		*vec_push(&curve->warnings) = "The profiles are of different targets.";
	if (cores)
		*vec_push(&curve->warnings) = "The profiles had different numbers of cores.";
	if (units)
		*vec_push(&curve->warnings) =
			"The profiles do not count the same thing as a request.";
	if (starved)
		*vec_push(&curve->warnings) = "The target was short of CPUs. If other work took "
					      "them, the projection is too high.";
	if (isnan(curve->ceiling.measured) &&
	    curve->ceiling.projected > FAR_PROJECTION * curve->ceiling.from_per_second)
		*vec_push(&curve->warnings) = "The projection reaches far past the loads that were "
					      "measured. Add a point at half of it.";
}

int curve_of_profiles(struct profile *profiles, const char *const *files, size_t count,
		      struct curve *curve, struct error *err)
{
	*curve = (struct curve){ .target = text_or_empty(profiles->target.name),
				 .source = count > 1 ? "profiles" : "intervals",
				 .unit = unit_name(profiles),
				 .base_ms = INFINITY };
	if (gather(profiles, files, count, curve, err) < 0)
		return -1;
	vec_sort(&curve->points, by_throughput);
	if (busiest(curve)->per_second < LEAST_SPREAD * curve->points.items->per_second)
		return fail(
			err, ERROR_USAGE,
			"the load hardly varies: X runs from %s to %s a second. A curve needs the "
			"highest to be %g times the lowest; add a profile at another load.",
			say_rate(profiles, curve->points.items->per_second),
			say_rate(profiles, busiest(curve)->per_second), LEAST_SPREAD);
	vec_for_each(point, &curve->points)
		curve->base_ms = fmin(curve->base_ms, point->response_ms);
	mark_saturated(curve);
	find_ceiling(curve, profiles);
	find_knee(curve, profiles);
	summarize(curve, profiles);
	add_warnings(curve, profiles, count);
	return 0;
}
