/* The operational laws of queueing theory. A quotient that has no value is NAN. */
#pragma once

#include <math.h>

#include "util/units.h"

static inline double quotient(double amount, double base)
{
	return base > 0 ? amount / base : NAN;
}

/* X, per second. */
static inline double law_throughput(double requests, double window_s)
{
	return quotient(requests, window_s);
}

/* U, from 0 to 1. */
static inline double law_utilization(double cpu_s, double window_s, double cores)
{
	return quotient(cpu_s, window_s * cores);
}

/* D. */
static inline double law_demand_ms(double cpu_s, double requests)
{
	return quotient(cpu_s * MS_PER_S, requests);
}

/* N, by Little's law. */
static inline double law_in_flight(double per_second, double response_ms)
{
	return per_second * response_ms / MS_PER_S;
}

static inline double capacity_xmax(double cores, double demand_ms)
{
	return quotient(cores * MS_PER_S, demand_ms);
}

static inline double capacity_headroom(double per_second, double xmax)
{
	return 1 - quotient(per_second, xmax);
}

/* The bottleneck law: the throughput at which a resource that is `utilization` busy fills up. */
static inline double capacity_at_saturation(double per_second, double utilization)
{
	return quotient(per_second, utilization);
}
