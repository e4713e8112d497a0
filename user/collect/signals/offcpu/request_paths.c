#include "collect/signals/offcpu/request_paths.h"

#include <string.h>

#include "collect/kernel/buckets.h"
#include "collect/kernel/map_walk.h"
#include "collect/kernel/peers.h"
#include "util/alloc.h"
#include "util/units.h"

/*
 * A runtime's idle thread is not what a parked request waited for: that is the wait, most likely
 * the largest, which has the request's reason.
 */
static int64_t wait_for(const struct cause_share *share, const struct wait_indexes *indexes,
			const struct profile *profile)
{
	int64_t index = share->cause < CAUSES ? indexes->of_cause[share->cause] : NO_WAIT;
	enum wait_reason reason = share->phase;

	if (index != NO_WAIT && profile->waits.items[index].reason == reason)
		return index;
	vec_for_each(wait, &profile->waits)
		if (!wait->idle && wait->reason == reason)
			return wait - profile->waits.items;
	return NO_WAIT;
}

/* Shares out the time that some requests spent in each reason, among the causes seen in it. */
static void add_parts(wait_part_list *parts, const struct response_bucket *times,
		      const struct bucket_share *shares, size_t count,
		      const struct wait_indexes *indexes, const struct profile *profile)
{
	double seen_ns[STAGES][PHASES] = { 0 };
	size_t first = parts->len;

	for (size_t i = 0; i < count; i++)
		for (int stage = 0; stage < STAGES; stage++)
			seen_ns[stage][shares[i].share.phase] += (double)shares[i].share.ns[stage];
	for (size_t i = 0; i < count; i++) {
		const struct cause_share *share = &shares[i].share;
		int64_t wait = wait_for(share, indexes, profile);
		size_t at = first;

		if (wait == NO_WAIT || !(share->ns[STAGE_QUEUED] + share->ns[STAGE_SERVED]))
			continue;
		while (at < parts->len && parts->items[at].wait != wait)
			at++;
		if (at == parts->len)
			*vec_push(parts) =
				(struct wait_part){ .wait = wait, .from_ms = times->from_ms };
		parts->items[at].queued_ms += times->queued_ms[share->phase] *
					      (double)share->ns[STAGE_QUEUED] /
					      fmax(seen_ns[STAGE_QUEUED][share->phase], 1);
		parts->items[at].served_ms += times->served_ms[share->phase] *
					      (double)share->ns[STAGE_SERVED] /
					      fmax(seen_ns[STAGE_SERVED][share->phase], 1);
	}
}

static bool take_share(const void *raw_key, const void *value, void *context)
{
	const struct bucket_cause_key *key = raw_key;
	struct bucket_share *row = vec_push((bucket_share_list *)context);

	*row = (struct bucket_share){ NO_ENDPOINT,
				      key->bucket,
				      { .cause = key->cause, .phase = key->phase } };
	memcpy(row->share.ns, value, sizeof(row->share.ns));
	return false;
}

COMPARISON(by_bucket, struct bucket_share,
	   ASCENDING(a->endpoint, b->endpoint) ?: ASCENDING(a->bucket, b->bucket))

static void report_buckets(bucket_share_list *shares, const struct wait_indexes *indexes,
			   struct profile *profile)
{
	struct requests *all = &profile->requests;

	vec_sort(shares, by_bucket);
	for (size_t first = 0, end = 0; first < shares->len; first = end) {
		const struct bucket_share *run = &shares->items[first];
		struct endpoint *endpoint =
			run->endpoint == NO_ENDPOINT ? NULL : &all->endpoints.items[run->endpoint];

		while (end < shares->len && !by_bucket(&shares->items[end], run))
			end++;
		vec_for_each(bucket, &(endpoint ? &endpoint->histogram : &all->histogram)->buckets)
			if (bucket->from_ms ==
			    bucket_floor(run->bucket, BUCKET_STEP_BITS) / NS_PER_MS)
				add_parts(endpoint ? &endpoint->waits : &all->waits, bucket, run,
					  end - first, indexes, profile);
	}
}

static void add_slow_request(const struct slow_record *record, __u64 window_start_ns,
			     const struct wait_indexes *indexes, struct profile *profile)
{
	struct slow_request *request = vec_push(&profile->requests.slowest);
	struct bucket raw = { 0 };
	__u64 *stage_ns = record->straight ? raw.straight_ns : raw.stage_ns;
	struct bucket_share shares[REQUEST_CAUSES] = { 0 };

	stage_ns[STAGE_QUEUED] = record->read_ns - record->arrived_ns;
	stage_ns[STAGE_SERVED] = record->response_ns - stage_ns[STAGE_QUEUED];
	if (!record->straight)
		memcpy(raw.phase_ns, record->path.phase_ns, sizeof(raw.phase_ns));
	for (int i = 0; i < REQUEST_CAUSES && !record->straight; i++)
		shares[i].share = record->path.causes[i];

	struct response_bucket times = request_bucket_convert(&record->key, &raw);

	request->at_s = (double)(__s64)(record->arrived_ns - window_start_ns) / NS_PER_S;
	request->response_ms = times.from_ms = times.total_ms;
	request->peer = peer_text(&record->peer, profile);
	request->port = record->key.port & PORT_UNIX ? 0 : record->key.port;
	request->pid = PID_OF(record->key.process_id);
	request->tid = record->tid;
	memcpy(request->queued_ms, times.queued_ms, sizeof(times.queued_ms));
	memcpy(request->served_ms, times.served_ms, sizeof(times.served_ms));
	add_parts(&request->waits, &times, shares, REQUEST_CAUSES, indexes, profile);
}

static int slowest_first(const void *left, const void *right)
{
	return DESCENDING(((const struct slow_record *)left)->response_ns,
			  ((const struct slow_record *)right)->response_ns);
}

static void report_slowest(const struct perfbpf_bpf *bpf, const struct wait_indexes *indexes,
			   struct profile *profile)
{
	size_t count = (size_t)bpf->rodata->settings.cpu_count * SLOWEST;
	AUTO_FREE struct slow_record *records = xcalloc(count, sizeof(*records));
	__u32 first = 0;

	bpf_map_lookup_elem(bpf_map__fd(bpf->maps.slowest), &first, records);
	qsort(records, count, sizeof(*records), slowest_first);
	for (size_t i = 0;
	     i < count && records[i].response_ns && profile->requests.slowest.len < SLOWEST; i++) {
		size_t same = 0;

		/* A reply whose writes came from several CPUs is on the list of each. */
		while (records[same].arrived_ns != records[i].arrived_ns ||
		       records[same].read_ns != records[i].read_ns)
			same++;
		if (same == i)
			add_slow_request(&records[i], bpf->bss->window.start_ns, indexes, profile);
	}
}

void request_paths_report(const struct perfbpf_bpf *bpf, const struct wait_indexes *indexes,
			  bucket_share_list *shares, struct profile *profile)
{
	map_walk(bpf->maps.bucket_causes, take_share, shares);
	report_buckets(shares, indexes, profile);
	report_slowest(bpf, indexes, profile);
}
