/* What `perfbpf serve` knows of each service: sums of intervals, and the latest levels. */
#pragma once

#include "profile/profile.h"

#define RESPONSE_BOUNDS 19
#define SERVICE_LIMITS RESOURCE_STACK /* those before it; stacks take a full profile */

struct service_limit {
	double used, limit; /* a limit of 0: not measured */
};

struct response_totals {
	int64_t count;
	int64_t by_bound[RESPONSE_BOUNDS + 1]; /* above the bound before, and up to this one */
	double seconds;
};

struct service_endpoint {
	char *name; /* printable UTF-8 */
	struct response_totals responses;
	double errors, cpu_s; /* NAN while unknown */
	double demand_s;      /* the last that was measured, or NAN */
	double seen_s;
};

enum service_label {
	LABEL_SERVICE,
	LABEL_NAMESPACE,
	LABEL_POD,
	LABEL_CONTAINER,
	SERVICE_LABELS
};

struct service {
	char *labels[SERVICE_LABELS]; /* which identify it: printable UTF-8, or empty */
	char *name;		      /* for a sentence: with its namespace, if it has one */

	/* Since it was first seen. */
	struct response_totals responses;
	VEC(struct service_endpoint) endpoints; /* only with services.keeps_endpoints */
	int64_t refused, abandoned;
	bool listens; /* or has accepted connections */
	struct time_split time;

	/* Of the last interval. */
	double cores, rss_bytes; /* NAN if unknown */
	enum health health;
	struct process_sum *judged; /* what that rests on */
	struct open_requests open;
	struct service_limit limits[SERVICE_LIMITS];
	VEC(int) pids; /* of its living processes, busiest first */

	/* Since the flight recorder last judged it; only with services.keeps_recent. */
	struct {
		struct time_split time;
		struct response_histogram responses;
	} recent;

	/* On the clock of services.seconds. */
	double seen_s;			  /* the end of the last interval that had it */
	double limits_due_s;		  /* for its next reading */
	double cpu_mark_s, cpu_at_mark_s; /* when its CPU use was last set, and its CPU then */
};

struct loss_total {
	char name[64];
	int64_t count;
	int64_t by_collector; /* the part that the present collector has reported */
};

/* All zeroes is a new one. */
struct services {
	VEC(struct service) all;
	VEC(struct loss_total) lost;
	double seconds; /* the sum of the intervals */
	double self_cpu_s, self_bytes;
	bool keeps_recent, keeps_endpoints;
	bool target_up; /* false while it is awaited */
	/* Of full profiles. */
	uint64_t collections, waiting_clients, saved_recordings, failed_recordings;
};

/* 1, 2.5 and 5 in each decade, from 10 microseconds to 10 seconds. */
static inline double response_bound_s(int index)
{
	static const double bounds[RESPONSE_BOUNDS] = {
		1e-5,  2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01,
		0.025, 0.05,   0.1,  0.25, 0.5,	   1,	 2.5,	5,	10,
	};

	return bounds[index];
}

/* Of requests whose times are alike. */
static inline void response_totals_add(struct response_totals *totals, int64_t count,
				       double seconds)
{
	int bound = 0;

	while (bound < RESPONSE_BOUNDS && seconds / (double)count > response_bound_s(bound))
		bound++;
	totals->by_bound[bound] += count;
	totals->count += count;
	totals->seconds += seconds;
}
