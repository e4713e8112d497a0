/* Tells a steady rise from noise, a sawtooth, a step and a warm-up. */
#pragma once

#include <stddef.h>

#define TREND_TOO_SHORT "a trend needs a window of 2 s or more, and 8 readings"

struct trend_point {
	double at_s, value;
};

/* The rise per second, or 0 without a steady one; NAN for TREND_TOO_SHORT. Oldest first. */
double trend_per_s(const struct trend_point *points, size_t count);
