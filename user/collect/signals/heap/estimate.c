#include "collect/signals/heap/estimate.h"

#include <math.h>

void burst_sums_add(struct burst_sums *sums, const double exposure[EXPOSURES])
{
	sums->bursts++;
	for (int by = 0; by < EXPOSURES; by++) {
		sums->exposure[by] += exposure[by];
		sums->squares[by] += exposure[by] * exposure[by];
	}
}

void quantity_sums_add(struct quantity_sums *sums, double seen, const double exposure[EXPOSURES])
{
	sums->total += seen;
	sums->squares += seen * seen;
	for (int by = 0; by < EXPOSURES; by++)
		sums->products[by] += seen * exposure[by];
}

/* Student's t at 95%, within a few percent from 2 degrees of freedom on. */
static double t_quantile(double freedom)
{
	return 1.96 + 2.4 / freedom + 4.5 / (freedom * freedom);
}

/* The ratio estimator of survey sampling. Its variance is never taken below that of rare events. */
struct estimate estimate_total(const struct burst_sums *bursts,
			       const struct quantity_sums *quantity, enum exposure by, double whole,
			       double unit)
{
	double seen = bursts->exposure[by], ratio = quantity->total / seen;
	double freedom = fmax(bursts->bursts - 1, 1), scale = fmax(whole / seen, 1);
	double residual = quantity->squares - 2 * ratio * quantity->products[by] +
			  ratio * ratio * bursts->squares[by];
	double variance = fmax(residual * bursts->bursts / freedom, quantity->total * unit);

	return (struct estimate){ quantity->total * scale,
				  t_quantile(freedom) * scale * sqrt(variance * (1 - 1 / scale)) };
}
