/* Where the mean request's time goes. */
#pragma once

#include "profile/profile.h"

/* The mean request, without the runtime waits of the rare slowest ones. */
struct typical_request {
	double phase_ms[PHASES];
	int64_t parked;	  /* requests whose runtime wait was set aside */
	double parked_ms; /* what they add to the mean */
};

/* Fills split_ms and queued_ms, from the histogram. */
void split_requests(struct requests *requests);
/* The same for the profile's, with the reason if they are null. */
void derive_split(struct profile *profile);
/* False if no request has a split. */
bool split_typical(const struct requests *requests, struct typical_request *typical);
/* What makes a bucket's phases sum to its time: requests without a split are like the others. */
double split_bucket_scale(const struct response_bucket *bucket);
