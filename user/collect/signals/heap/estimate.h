/*
 * Scales what bursts saw to the whole window. Each burst stands for its own period, whatever its
 * length: bursts are short where the target allocates much, so pooling them would favour quiet
 * times.
 */
#pragma once

#include <stdint.h>

/* Requests are the better measure, since the probes slow the target down while they are there. */
enum exposure {
	BY_REQUESTS,
	BY_TIME,
	EXPOSURES
};

/* How far the probes held the target back is not known exactly. */
enum weighting {
	WEIGHT_LIKELY,
	WEIGHT_LEAST,
	WEIGHT_MOST,
	WEIGHTINGS
};

struct burst {
	double period_s;
	double chance; /* that its process had of being chosen */
	/* Without probes, the target would have done in this time what the burst saw. */
	double work_s[WEIGHTINGS];
	double requests;
	int32_t pid;
};

struct burst_sums {
	double bursts, requests;
	double periods_s, seen_s; /* the second is how much of the first the bursts covered */
	double exposure[EXPOSURES][WEIGHTINGS], squares[EXPOSURES];
};

/* Of one quantity, weighted. A burst that saw none of it need not be added. */
struct quantity_sums {
	double total[WEIGHTINGS];
	double squares, products[EXPOSURES];
	double counting; /* the variance that independent events of size 1 would have */
};

struct scaling {
	const struct burst_sums *bursts;
	enum exposure by;
	double whole; /* the window's exposure */
};

/* Of a sum of quantities. It starts as all zeroes. */
struct estimate {
	double value;
	double counting_variance;
	/* Between bursts: all of it, and beyond counting. Quantities may well move together. */
	double deviation, excess_deviation;
	double doubt; /* between the weightings */
};

void burst_sums_add(struct burst_sums *sums, const struct burst *burst);
void quantity_sums_add(struct quantity_sums *sums, double seen, const struct burst *burst);
/* How many equal bursts would say as much. */
double effective_bursts(const struct burst_sums *sums, enum exposure by);
/* `unit` is the size of one event in this quantity. */
void estimate_add(struct estimate *estimate, const struct scaling *scaling,
		  const struct quantity_sums *quantity, double unit);
/* The half-width of a 95% interval. For a value of 0, it is in events. */
double estimate_error(const struct estimate *estimate, const struct scaling *scaling);
