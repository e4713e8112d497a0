/* Scales what bursts saw to the whole window, by the ratio to some measure of their exposure. */
#pragma once

/* Requests are the better measure, since the probes slow the target down while they are there. */
enum exposure {
	BY_REQUESTS,
	BY_TIME,
	EXPOSURES
};

struct burst_sums {
	double bursts;
	double exposure[EXPOSURES], squares[EXPOSURES];
};

/* Of one quantity. A burst that saw none of it need not be added. */
struct quantity_sums {
	double total, squares, products[EXPOSURES];
};

struct estimate {
	double value, error; /* the half-width of a 95% interval */
};

void burst_sums_add(struct burst_sums *sums, const double exposure[EXPOSURES]);
void quantity_sums_add(struct quantity_sums *sums, double seen, const double exposure[EXPOSURES]);
/* `whole` is the window's exposure, and `unit` the size of one event in this quantity. */
struct estimate estimate_total(const struct burst_sums *bursts,
			       const struct quantity_sums *quantity, enum exposure by, double whole,
			       double unit);
