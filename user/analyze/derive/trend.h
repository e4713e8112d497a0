/* Tells a steady rise from noise, a sawtooth, a step and a warm-up. */
#pragma once

#include <stddef.h>

#define TREND_TOO_SHORT "a trend needs a window of 2 s or more, and 8 readings"

struct trend_point {
	double at_s, value;
};

/* The rise per second, or 0 without a steady one; NAN for TREND_TOO_SHORT. Oldest first. */
double trend_per_s(const struct trend_point *points, size_t count);
/*
 * For how long a rise of `slope` has been over at the last point; 0 unless that is clearly longer
 * than any pause that it made before.
 */
double trend_level_s(const struct trend_point *points, size_t count, double slope);
