#include "collect/signals/syscalls/scaling.h"

#include <math.h>

#define Z_95 1.96
/* No syscall is so quick that the hooks take more of its time. */
#define MOST_HOOKS_SHARE 0.75
/* Calls per unit of work vary at least this much from burst to burst, whatever a few show. */
#define LEAST_SPREAD 0.1
/* Work outside the bursts may outrun that in them by this much, and be of the same kind. */
#define ORDINARY_SLOWDOWN 0.25
/* Outside bursts. A loop that is slowed a little finds much more at each poll, and polls less. */
#define MOST_MORE_POLLS 1.0

void call_sums_add(struct call_sums *sums, struct burst_sample burst)
{
	sums->bursts++;
	sums->weights += burst.weight;
	sums->seconds += burst.seconds;
	sums->work += burst.work;
	sums->calls += burst.calls;
	sums->seconds_seconds += burst.seconds * burst.seconds;
	sums->work_work += burst.work * burst.work;
	sums->calls_calls += burst.calls * burst.calls;
	sums->seconds_work += burst.seconds * burst.work;
	sums->seconds_calls += burst.seconds * burst.calls;
	sums->work_calls += burst.work * burst.calls;
}

/* Student's t at 95%, within a few percent from 2 degrees of freedom on. */
static double t_quantile(double freedom)
{
	freedom = fmax(freedom, 1);
	return Z_95 + 2.4 / freedom + 4.5 / (freedom * freedom);
}

/* Sums of squares and products, of how far each burst is from the mean rates. */
struct deviations {
	double work, calls, both;
};

static struct deviations deviations_of(const struct call_sums *sums)
{
	double work_rate = sums->work / sums->seconds, call_rate = sums->calls / sums->seconds;

	return (struct deviations){
		fmax(sums->work_work - 2 * work_rate * sums->seconds_work +
			     work_rate * work_rate * sums->seconds_seconds,
		     0),
		fmax(sums->calls_calls - 2 * call_rate * sums->seconds_calls +
			     call_rate * call_rate * sums->seconds_seconds,
		     0),
		sums->work_calls - work_rate * sums->seconds_calls -
			call_rate * sums->seconds_work +
			work_rate * call_rate * sums->seconds_seconds,
	};
}

/* The sum of squares that is left when each unit of work explains `slope` calls. */
static double residual(const struct deviations *deviations, double slope)
{
	return fmax(deviations->calls - 2 * slope * deviations->both +
			    slope * slope * deviations->work,
		    0);
}

/*
 * For a sum of lumps, such as single calls or flurries of them. One that came out low also shows
 * too little variance, so this is the upper side of the score interval.
 */
static double error_of_lumps(double sum, double variance, double quantile)
{
	double skew = sum > 0 ? Z_95 * Z_95 * variance / sum / 2 : 0;

	return skew + sqrt(skew * skew + quantile * quantile * variance);
}

static double stretch_of(const struct sampled_time *whole)
{
	double share = fmin(whole->hooks_share, MOST_HOOKS_SHARE);

	return share / (1 - share);
}

/* Work that the bursts give no sign of. Any call may have been made once for each unit of it. */
static double unseen_work(const struct call_sums *sums, const struct deviations *deviations,
			  const struct sampled_time *whole)
{
	double scale = whole->seconds / sums->seconds;
	double expected = sums->work + error_of_lumps(sums->work, deviations->work, Z_95);

	return fmax(whole->work -
			    scale * expected * (1 + ORDINARY_SLOWDOWN + 2 * stretch_of(whole)),
		    0);
}

/* The whole is known, so only the call's share of it is in doubt. */
static struct call_estimate as_part_of_work(const struct call_sums *sums,
					    const struct sampled_time *whole)
{
	double weight = sums->weights / sums->bursts, share = fmin(sums->calls / sums->work, 1);
	double scale = whole->work / sums->work, others = sums->work - sums->calls;
	double bursts = sums->work * sums->work / sums->work_work; /* those that saw the work */
	double variance = fmax(sums->calls_calls - 2 * share * sums->work_calls +
				       share * share * sums->work_work,
			       0) *
			  bursts / fmax(bursts - 1, 1);

	variance = fmax(variance, weight * (sums->calls + weight) * (others + weight) /
					  (sums->work + 2 * weight));
	return (struct call_estimate){
		share * whole->work,
		fmin(scale * error_of_lumps(fmin(sums->calls, others) + weight, variance,
					    t_quantile(fmax(bursts - 1, 2))),
		     fmax(share, 1 - share) * whole->work + weight),
	};
}

/*
 * The regression estimator of survey sampling. A share of the calls follows the work, and the rest
 * follows the clock, less what the hooks took of it.
 */
static struct call_estimate by_regression(const struct call_sums *sums,
					  const struct deviations *deviations,
					  const struct sampled_time *whole)
{
	double weight = sums->weights / sums->bursts, freedom = fmax(sums->bursts - 2, 1);
	double time_scale = whole->seconds / sums->seconds, work_scale = time_scale;
	double per_work = 0, follows = 0, doubt = 0, stretch = stretch_of(whole);

	if (sums->work > 0 && whole->work > 0 && sums->calls > 0) {
		per_work = sums->calls / sums->work;
		work_scale = whole->work / sums->work;
		follows = doubt = 0.5;
	}
	if (per_work > 0 && deviations->work > 0 && sums->bursts > 2) {
		double slope = deviations->both / deviations->work;

		follows = fmin(fmax(slope / per_work, 0), 1);
		doubt = t_quantile(freedom) / per_work *
			sqrt(residual(deviations, slope) / freedom / deviations->work);
		doubt = fmin(doubt, fmax(follows, 1 - follows));
	}

	double by_clock = (1 - follows) * time_scale;
	double scale = follows * work_scale + by_clock * (1 + stretch * whole->busy_share);
	double variance = residual(deviations, follows * per_work) * sums->bursts / freedom;

	variance = fmax(variance, LEAST_SPREAD * LEAST_SPREAD * sums->calls_calls);
	variance = fmax(variance, weight * (sums->calls + weight));

	double chance = fmax(scale, time_scale * (1 - follows)) *
			error_of_lumps(sums->calls + weight, variance, t_quantile(freedom));
	double model = sums->calls * (doubt * fabs(work_scale - time_scale) + by_clock * stretch);

	return (struct call_estimate){ sums->calls * scale, hypot(chance, model) };
}

struct call_estimate estimate_calls(const struct call_sums *sums, const struct sampled_time *whole)
{
	const struct deviations deviations = deviations_of(sums);
	struct call_estimate estimate = whole->is_part_of_work && sums->work > 0 && whole->work > 0
						? as_part_of_work(sums, whole)
						: by_regression(sums, &deviations, whole);

	if (whole->is_poll)
		estimate.error =
			hypot(estimate.error, MOST_MORE_POLLS * whole->busy_share * estimate.calls);
	estimate.error += unseen_work(sums, &deviations, whole);
	return estimate;
}
