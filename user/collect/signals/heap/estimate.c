#include "collect/signals/heap/estimate.h"

#include <math.h>

#define NORMAL_95 1.96

static double weight_of(const struct burst *burst, enum weighting weighting)
{
	return burst->period_s / burst->chance / burst->work_s[weighting];
}

static double exposure_of(const struct burst *burst, enum exposure by, enum weighting weighting)
{
	return by == BY_TIME ? burst->period_s : burst->requests * weight_of(burst, weighting);
}

void burst_sums_add(struct burst_sums *sums, const struct burst *burst)
{
	sums->bursts++;
	sums->requests += burst->requests;
	sums->periods_s += burst->period_s;
	sums->seen_s += burst->work_s[WEIGHT_LIKELY] * burst->chance;
	for (int by = 0; by < EXPOSURES; by++) {
		for (int weighting = 0; weighting < WEIGHTINGS; weighting++)
			sums->exposure[by][weighting] += exposure_of(burst, by, weighting);
		sums->squares[by] += pow(exposure_of(burst, by, WEIGHT_LIKELY), 2);
	}
}

void quantity_sums_add(struct quantity_sums *sums, double seen, const struct burst *burst)
{
	double weight = weight_of(burst, WEIGHT_LIKELY), amount = seen * weight;

	for (int weighting = 0; weighting < WEIGHTINGS; weighting++)
		sums->total[weighting] += seen * weight_of(burst, weighting);
	sums->squares += amount * amount;
	sums->counting += amount * fmax(weight - 1, 0);
	for (int by = 0; by < EXPOSURES; by++)
		sums->products[by] += amount * exposure_of(burst, by, WEIGHT_LIKELY);
}

double effective_bursts(const struct burst_sums *sums, enum exposure by)
{
	return sums->squares[by] > 0 ? pow(sums->exposure[by][WEIGHT_LIKELY], 2) / sums->squares[by]
				     : 0;
}

static double freedom_of(const struct scaling *scaling)
{
	return fmax(effective_bursts(scaling->bursts, scaling->by) - 1, 1);
}

/* The ratio estimator of survey sampling. Its variance is never taken below that of counting. */
void estimate_add(struct estimate *estimate, const struct scaling *scaling,
		  const struct quantity_sums *quantity, double unit)
{
	const struct burst_sums *bursts = scaling->bursts;
	const double *exposure = bursts->exposure[scaling->by];
	double ratio = quantity->total[WEIGHT_LIKELY] / exposure[WEIGHT_LIKELY];
	double scale = scaling->whole / exposure[WEIGHT_LIKELY], freedom = freedom_of(scaling);
	double residual = quantity->squares - 2 * ratio * quantity->products[scaling->by] +
			  ratio * ratio * bursts->squares[scaling->by];
	double variance = residual * (freedom + 1) / freedom *
			  fmax(1 - bursts->seen_s / bursts->periods_s, 0);
	double counting = quantity->counting * unit, doubt = 0;

	for (int weighting = 0; weighting < WEIGHTINGS; weighting++)
		doubt = fmax(doubt, fabs(quantity->total[weighting] / exposure[weighting] - ratio));
	estimate->value += ratio * scaling->whole;
	estimate->counting_variance += scale * scale * counting;
	estimate->deviation += scale * sqrt(fmax(variance, 0));
	estimate->excess_deviation += scale * sqrt(fmax(variance - counting, 0));
	estimate->doubt += doubt * scaling->whole;
}

/* Student's t at 95%, within a few percent from 2 degrees of freedom on. */
static double t_quantile(double freedom)
{
	return NORMAL_95 + 2.4 / freedom + 4.5 / (freedom * freedom);
}

/*
 * Bursts that happen to miss the busy times give both a low value and a low variance. So this is
 * the upper half of a score interval, whose variance grows with the value that is supposed.
 */
double estimate_error(const struct estimate *estimate, const struct scaling *scaling)
{
	double counting = estimate->counting_variance;
	double between =
		fmin(pow(estimate->deviation, 2), counting + pow(estimate->excess_deviation, 2));
	double variance = fmax(counting, between);
	double spread =
		fmax(NORMAL_95 * sqrt(counting), t_quantile(freedom_of(scaling)) * sqrt(between));
	double dispersion = estimate->value > 0
				    ? variance / estimate->value
				    : scaling->bursts->periods_s / scaling->bursts->seen_s;
	double skew = NORMAL_95 * NORMAL_95 / 2 * dispersion;

	return skew + hypot(spread, skew) + estimate->doubt;
}
