/* How far two measurements of one thing can differ by chance. */
#pragma once

#include "profile/profile.h"

/* The fewest intervals whose spread says anything. */
#define SPREAD_MIN_INTERVALS 4

struct reading {
	double value;	/* NAN if it was not measured */
	double error;	/* a standard error, apart from that of counting; NAN if unknown */
	double freedom; /* the degrees of freedom of `error`; 0 if it is not estimated */
	double weight;	/* what one sampled event adds to the value; 0 if nothing is sampled */
};

/* A ratio of two sums over the intervals, such as CPU time to requests. */
struct ratio_part {
	double amount, per;
};

typedef struct ratio_part ratio_reader(const struct interval *interval, int which);

/* The two-sided limit, in standard errors, that keeps `comparisons` within `risk` together. */
double noise_limit(double risk, size_t comparisons);
/* Student's t with the same tails as that normal limit. */
double noise_student(double limit, double freedom);
/* `value`, with the error that the intervals' spread gives it; unknown if they are too few. */
struct reading noise_of_intervals(const struct profile *profile, double value, ratio_reader *read,
				  int which);
/* The difference that chance can explain at that limit. NAN if an error is unknown. */
double noise_between(const struct reading *a, const struct reading *b, double limit);
