/*
 * The requests that the kernel side does not count: all but one of a pipelined round trip, and the
 * streams of HTTP/2. They are kept by the keys of its histograms, without the bucket.
 */
#pragma once

#include <uthash.h>

#include "bpf/task/types.h"
#include "profile/profile.h"

struct traffic_size {
	double round_trips, bytes;
};

/* The requests of traced round trips, over one measure of those. All are weighted sums. */
struct ratio {
	double measure;
	double measure_squared, product; /* for the variance */
};

struct batch {
	struct bucket_key key;
	bool sampled;
	double requests, requests_squared;
	struct ratio by_round_trips, by_bytes;
	struct response_histogram extra;
	UT_hash_handle hh;
};

struct batches {
	struct batch *whole, *interval;
};

/* One traced round trip, which stands for `weight`. */
void batches_add_round_trip(struct batches *batches, struct bucket_key key, int64_t weight,
			    int64_t requests, uint64_t bytes);
void batches_add_requests(struct batches *batches, struct bucket_key key,
			  const struct response_bucket *bucket);

/*
 * Adds to `histogram` the requests that come with what the kernel side has seen. Returns the
 * variance of their number.
 */
double batches_apply(const struct batches *batches, bool of_interval, struct bucket_key key,
		     struct traffic_size seen, struct response_histogram *histogram);

void batches_forget_process(struct batches *batches, uint64_t process_id);
void batches_clear(struct batch **table);
