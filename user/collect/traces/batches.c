#include "collect/traces/batches.h"

#include <math.h>

static struct batch *find(struct batch *table, struct bucket_key key)
{
	struct batch *batch;

	key.bucket = 0;
	HASH_FIND(hh, table, &key, sizeof(key), batch);
	return batch;
}

static struct batch *batch_for(struct batch **table, struct bucket_key key)
{
	struct batch *batch = find(*table, key);

	if (!batch) {
		batch = xcalloc(1, sizeof(*batch));
		batch->key = key;
		batch->key.bucket = 0;
		HASH_ADD(hh, *table, key, sizeof(key), batch);
	}
	return batch;
}

static void add_to_ratio(struct ratio *ratio, double weight, double requests, double measure)
{
	ratio->measure += weight * measure;
	ratio->measure_squared += weight * (weight - 1) * measure * measure;
	ratio->product += weight * (weight - 1) * measure * requests;
}

void batches_add_round_trip(struct batches *batches, struct bucket_key key, int64_t weight,
			    int64_t requests, uint64_t bytes)
{
	struct batch *both[] = { batch_for(&batches->whole, key),
				 batch_for(&batches->interval, key) };

	for (size_t i = 0; i < ARRAY_LEN(both); i++) {
		both[i]->sampled |= weight > 1;
		both[i]->requests += (double)(weight * requests);
		both[i]->requests_squared += (double)(weight * (weight - 1) * requests * requests);
		add_to_ratio(&both[i]->by_round_trips, (double)weight, (double)requests, 1);
		add_to_ratio(&both[i]->by_bytes, (double)weight, (double)requests, (double)bytes);
	}
}

void batches_add_requests(struct batches *batches, struct bucket_key key,
			  const struct response_bucket *bucket)
{
	histogram_add(&batch_for(&batches->whole, key)->extra, bucket);
	histogram_add(&batch_for(&batches->interval, key)->extra, bucket);
}

/* Its own process's, or else that of another on the same port. */
static const struct batch *nearest(struct batch *table, struct bucket_key key)
{
	const struct batch *batch = find(table, key);

	for (const struct batch *other = table; !batch && other; other = other->hh.next)
		if (other->sampled && other->key.port == key.port &&
		    other->key.protocol == key.protocol && !other->key.by_streams)
			batch = other;
	return batch;
}

struct estimate {
	double requests, variance;
};

static struct estimate estimate_by(const struct batch *batch, const struct ratio *ratio,
				   double seen)
{
	double each = batch->requests / ratio->measure, scale = seen / ratio->measure;

	return (struct estimate){ seen * each,
				  scale * scale *
					  fmax(batch->requests_squared - 2 * each * ratio->product +
						       each * each * ratio->measure_squared,
					       0) };
}

/* By round trips or by bytes, whichever the sample shows to be steadier. */
double batches_apply(const struct batches *batches, bool of_interval, struct bucket_key key,
		     struct traffic_size seen, struct response_histogram *histogram)
{
	const struct batch *own = find(of_interval ? batches->interval : batches->whole, key);
	const struct batch *batch = own || key.by_streams ? own : nearest(batches->whole, key);

	if (!batch || !batch->extra.buckets.len)
		return 0;
	if (key.by_streams ||
	    (own && !own->sampled &&
	     fabs(own->by_round_trips.measure - seen.round_trips) < sqrt(seen.round_trips))) {
		histogram_add_scaled(histogram, &batch->extra, 1);
		return 0;
	}
	struct estimate best = estimate_by(batch, &batch->by_round_trips, seen.round_trips);
	const struct estimate other = estimate_by(batch, &batch->by_bytes, seen.bytes);

	if (seen.bytes > 0 && batch->by_bytes.measure > 0 && other.variance < best.variance)
		best = other;
	histogram_add_scaled(histogram, &batch->extra,
			     fmax(best.requests - seen.round_trips, 0) /
				     (double)histogram_count(&batch->extra));
	return best.variance;
}

static void forget(struct batch **table, const uint64_t *process_id)
{
	struct batch *batch, *next;

	HASH_ITER(hh, *table, batch, next) {
		if (process_id && batch->key.process_id != *process_id)
			continue;
		HASH_DEL(*table, batch); // NOLINT(clang-analyzer-unix.Malloc)
		vec_free(&batch->extra.buckets);
		free(batch);
	}
}

void batches_forget_process(struct batches *batches, uint64_t process_id)
{
	forget(&batches->whole, &process_id);
}

void batches_clear(struct batch **table)
{
	forget(table, NULL);
}
