#include "analyze/compare/noise.h"

#include <math.h>

/* Bonferroni's bound, solved by bisection. */
double noise_limit(double risk, size_t comparisons)
{
	double each = risk / fmax((double)comparisons, 1), low = 0, high = 10;

	while (high - low > 1e-6) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) > each)
			low = middle;
		else
			high = middle;
	}
	return high;
}

/* Wallace's approximation, inverted. From 3 degrees of freedom on it is up to 10% high. */
double noise_student(double limit, double freedom)
{
	double z = limit * (8 * freedom + 3) / (8 * freedom + 1);

	return sqrt(freedom * expm1(z * z / freedom));
}

static bool is_usable(struct ratio_part part)
{
	return isfinite(part.amount) && isfinite(part.per) && part.per > 0;
}

/* The ratio estimator of cluster sampling, with the intervals as the clusters. */
struct reading noise_of_intervals(const struct profile *profile, double value, ratio_reader *read,
				  int which)
{
	struct ratio_part sum = { 0 };
	double count = 0, squares = 0;

	vec_for_each(interval, &profile->intervals) {
		struct ratio_part part = read(interval, which);

		if (is_usable(part)) {
			sum.amount += part.amount;
			sum.per += part.per;
			count++;
		}
	}
	if (count < SPREAD_MIN_INTERVALS)
		return (struct reading){ .value = value, .error = NAN };

	double ratio = sum.amount / sum.per;

	vec_for_each(interval, &profile->intervals) {
		struct ratio_part part = read(interval, which);

		if (is_usable(part))
			squares += pow(part.amount - ratio * part.per, 2);
	}

	double error = sqrt(squares * count / (count - 1)) / sum.per;

	/* A window's percentile can lie far above the mean of its intervals'. */
	if (ratio > 0)
		error *= fmax(value / ratio, 1);
	return (struct reading){ .value = value, .error = error, .freedom = count - 1 };
}

/* Poisson's. Where one side saw few events, what both saw together is the safer guide. */
static double counting_variance(const struct reading *a, const struct reading *b)
{
	double apart = a->value * a->weight + b->value * b->weight;

	return fmax(apart, a->value * b->weight + b->value * a->weight);
}

/* Welch and Satterthwaite's; infinite if neither error is an estimate. */
static double joint_freedom(const struct reading *a, const struct reading *b)
{
	double doubt = (a->freedom > 0 ? pow(a->error, 4) / a->freedom : 0) +
		       (b->freedom > 0 ? pow(b->error, 4) / b->freedom : 0);

	return doubt > 0 ? pow(hypot(a->error, b->error), 4) / doubt : INFINITY;
}

double noise_between(const struct reading *a, const struct reading *b, double limit)
{
	double freedom = joint_freedom(a, b);
	double spread = hypot(a->error, b->error) *
			(isfinite(freedom) ? noise_student(limit, freedom) : limit);

	return hypot(spread, limit * sqrt(fmax(counting_variance(a, b), 0)));
}
