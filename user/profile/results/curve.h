/*
 * Response time against throughput. Member names are the JSON keys of `perfbpf curve --json`.
 * Strings belong to the profiles, and none is NULL. What could not be found is NAN.
 */
#pragma once

#include "profile/profile.h"
#include "profile/shape.h"

struct curve_point {
	const char *label;			  /* a file, or "3 s to 4 s" */
	int64_t count;				  /* requests */
	double per_second, response_ms, p99_ms;	  /* X, and R as the mean and in the tail */
	double demand_ms, utilization, in_flight; /* D, U and N */
	double ceiling;				  /* projected from this point alone */
	enum ceiling_cause limited_by;
	bool saturated;
};

struct curve {
	const char *summary; /* one sentence */
	const char *target;
	const char *source; /* "profiles" or "intervals" */
	const char *unit;   /* "request" or "round trip" */
	double base_ms;	    /* R without queueing: the lowest measured */
	struct {
		double per_second, response_ms;
		bool measured; /* between two points; otherwise by a queueing model */
		const char *text;
	} knee;
	struct {
		double projected;	/* per second */
		double from_per_second; /* X of the point that it is projected from */
		double measured;	/* NAN unless a point is saturated */
		enum ceiling_cause limited_by;
		const char *text;
	} ceiling;
	VEC(struct curve_point) points; /* at least two, by rising X */
	VEC(const char *) warnings;
};

extern const struct shape curve_shape;
