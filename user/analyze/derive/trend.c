#include "analyze/derive/trend.h"

#include <math.h>
#include <stdbool.h>

#include "util/alloc.h"
#include "util/vec.h"

#define MIN_POINTS 8
#define MIN_SPAN_S 1.7 /* the readings of a 2 s window span a little less */
#define QUARTERS 4
#define FLOOR_QUANTILE 0.1 /* above the minimum, so that one stray reading is no floor */
#define MIN_STANDARD_ERRORS 6
#define MIN_PACE 0.4 /* of the slope, which the floor must keep from quarter to quarter */
#define MIN_RISE_PER_SWING 0.5
#define LEVEL_PACE 0.1 /* of the slope: anything slower is level */
#define MIN_LEVEL_S 0.35
#define MIN_LEVEL_SHARE 0.03 /* of the span */
#define LEVEL_OVER_PAUSE 2

struct fit {
	double slope, spread;
	size_t pairs;
};

COMPARISON(ascending, double, ASCENDING(*a, *b))

/* The mean slope between points that are `lag` apart, without those far from the median. */
static struct fit fit_at_lag(const struct trend_point *points, size_t count, size_t lag)
{
	struct fit fit = { .pairs = count - lag };
	AUTO_FREE double *slopes = xcalloc(fit.pairs, sizeof(*slopes));
	double median, kept = 0;

	for (size_t i = 0; i < fit.pairs; i++) {
		double apart_s = points[i + lag].at_s - points[i].at_s;

		slopes[i] = apart_s > 0 ? (points[i + lag].value - points[i].value) / apart_s : 0;
	}
	qsort(slopes, fit.pairs, sizeof(*slopes), ascending);
	median = slopes[fit.pairs / 2];
	for (size_t i = 0; i < fit.pairs; i++) {
		if (fabs(slopes[i] - median) > fabs(median))
			continue;
		fit.slope += slopes[i];
		kept++;
	}
	fit.slope /= kept;
	for (size_t i = 0; i < fit.pairs; i++)
		fit.spread += fabs(slopes[i] - fit.slope) / (double)fit.pairs;
	return fit;
}

/*
 * The slopes agree best at a lag of whole periods, where a sawtooth or a staircase cancels out.
 * A line through all points would lean with the teeth.
 */
static struct fit best_fit(const struct trend_point *points, size_t count)
{
	struct fit best = fit_at_lag(points, count, count / 3);

	for (size_t lag = count / 3 + 1; lag <= 2 * count / 3; lag++) {
		struct fit fit = fit_at_lag(points, count, lag);

		if (fit.spread < best.spread)
			best = fit;
	}
	return best;
}

/* Of the values, once a line of `slope` is taken from them. */
static double quantile(const struct trend_point *points, size_t count, double slope, double share)
{
	AUTO_FREE double *values = xcalloc(count, sizeof(*values));

	for (size_t i = 0; i < count; i++)
		values[i] = points[i].value - slope * points[i].at_s;
	qsort(values, count, sizeof(*values), ascending);
	return values[lround(share * (double)(count - 1))];
}

/* Whether each quarter's floor, less a line of `slope`, is over `least` above the one before. */
static bool floor_rises(const struct trend_point *points, size_t count, double slope, double least)
{
	double before = -INFINITY;

	for (size_t quarter = 0; quarter < QUARTERS; quarter++) {
		size_t from = quarter * count / QUARTERS, to = (quarter + 1) * count / QUARTERS;
		double level = quantile(points + from, to - from, slope, FLOOR_QUANTILE);

		if (!(level - before > least))
			return false;
		before = level;
	}
	return true;
}

double trend_per_s(const struct trend_point *points, size_t count)
{
	double span_s = count ? points[count - 1].at_s - points[0].at_s : 0, rise, swing;
	struct fit fit;

	if (count < MIN_POINTS || !(span_s >= MIN_SPAN_S))
		return NAN;
	if (!floor_rises(points, count, 0, 0))
		return 0;
	fit = best_fit(points, count);
	rise = fit.slope * span_s;
	swing = quantile(points, count, fit.slope, 1 - FLOOR_QUANTILE) -
		quantile(points, count, fit.slope, FLOOR_QUANTILE);
	if (fit.slope * sqrt((double)fit.pairs) <= MIN_STANDARD_ERRORS * fit.spread ||
	    rise <= MIN_RISE_PER_SWING * swing)
		return 0;
	return floor_rises(points, count, fit.slope, (MIN_PACE - 1) * rise / QUARTERS) ? fit.slope
										       : 0;
}

/* The first point from which the highest value so far stays level up to `last`. */
static size_t level_from(const struct trend_point *highs, size_t last, double slope)
{
	size_t first = 0;

	while (first < last && highs[last].value - highs[first].value >
				       LEVEL_PACE * slope * (highs[last].at_s - highs[first].at_s))
		first++;
	return first;
}

double trend_level_s(const struct trend_point *points, size_t count, double slope)
{
	if (count < MIN_POINTS || !(slope > 0))
		return 0;

	AUTO_FREE struct trend_point *highs = xcalloc(count, sizeof(*highs));
	double span_s = points[count - 1].at_s - points[0].at_s;
	double least_s = fmax(MIN_LEVEL_S, MIN_LEVEL_SHARE * span_s);

	for (size_t i = 0; i < count; i++)
		highs[i] = (struct trend_point){ points[i].at_s, fmax(points[i].value,
								      i ? highs[i - 1].value : 0) };

	size_t first = level_from(highs, count - 1, slope);
	double level_s = highs[count - 1].at_s - highs[first].at_s;

	/* A pause may have lasted until just before the reading that ends it. */
	for (size_t end = 1; end <= first; end++) {
		const struct trend_point *last = &highs[end - 1];
		double pause_s = last->at_s - highs[level_from(highs, end - 1, slope)].at_s;

		least_s = fmax(least_s, LEVEL_OVER_PAUSE * pause_s + highs[end].at_s - last->at_s);
	}
	return level_s > least_s ? level_s : 0;
}
