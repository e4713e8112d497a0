#include "collect/signals/requests/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/buckets.h"
#include "collect/kernel/map_walk.h"
#include "util/units.h"

static double milliseconds(__u64 ns)
{
	return (double)ns / NS_PER_MS;
}

static double sum_ms(const __u64 phase_ns[PHASES])
{
	__u64 ns = 0;

	for (int phase = 0; phase < PHASES; phase++)
		ns += phase_ns[phase];
	return milliseconds(ns);
}

/* Time beyond the reach of the threads' histories is split like the time within it. */
static void split_stage(const struct bucket *raw, enum stage stage, double phase_ms[PHASES])
{
	const __u64 *traced_ns = raw->phase_ns[stage];

	if (sum_ms(traced_ns) <= 0)
		traced_ns = raw->phase_ns[STAGE_SERVED];

	double traced_ms = sum_ms(traced_ns);

	for (int phase = 0; phase < PHASES && traced_ms > 0; phase++)
		phase_ms[phase] = milliseconds(raw->stage_ns[stage]) *
				  milliseconds(traced_ns[phase]) / traced_ms;
	phase_ms[PHASE_RUNNING] += milliseconds(raw->straight_ns[stage]);
}

struct response_bucket request_bucket_convert(const struct bucket_key *key,
					      const struct bucket *raw)
{
	struct response_bucket bucket = {
		.from_ms = bucket_floor(key->bucket, BUCKET_STEP_BITS) / NS_PER_MS,
		.to_ms = bucket_floor(key->bucket + 1U, BUCKET_STEP_BITS) / NS_PER_MS,
		.count = (int64_t)raw->count,
		.max_ms = milliseconds(raw->max_ns),
	};

	for (int stage = 0; stage < STAGES; stage++)
		bucket.total_ms += milliseconds(raw->stage_ns[stage] + raw->straight_ns[stage]);
	split_stage(raw, STAGE_QUEUED, bucket.queued_ms);
	split_stage(raw, STAGE_SERVED, bucket.served_ms);
	return bucket;
}

static struct port_row *port_row(struct request_table *table, __u32 port)
{
	vec_for_each(row, &table->ports)
		if (row->port == port)
			return row;

	struct port_row *row = vec_push(&table->ports);

	row->port = port;
	return row;
}

void request_table_add(struct request_table *table, struct thread_table *threads,
		       const struct bucket_key *key, const struct bucket *raw)
{
	struct response_bucket bucket = request_bucket_convert(key, raw);

	/* A bucket is empty when its requests have moved on, with later writes of their replies. */
	if (bucket.count <= 0 || key->protocol >= PROTOCOLS)
		return;

	struct port_row *row = port_row(table, key->port);

	table->untimed += MIN((int64_t)raw->untimed, bucket.count);
	row->by_protocol[key->protocol] += bucket.count;
	histogram_add(&row->histogram, &bucket);
	histogram_add(&thread_table_member(threads, key->process_id)->histogram, &bucket);
}

struct drain {
	struct request_table *table;
	struct thread_table *threads;
	bool all;
};

static bool take_bucket(const void *raw_key, const void *raw_value, void *context)
{
	const struct bucket_key *key = raw_key;
	const struct drain *drain = context;
	const struct member *known = thread_table_find(drain->threads, key->process_id);

	if (!drain->all && !(known && known->exited))
		return false;

	request_table_add(drain->table, drain->threads, key, raw_value);
	return !drain->all;
}

void request_table_drain(struct request_table *table, const struct perfbpf_bpf *bpf,
			 struct thread_table *threads, bool all)
{
	map_walk(bpf->maps.buckets, take_bucket, &(struct drain){ table, threads, all });
}

struct path_search {
	__u32 port;
	char path[UNIX_PATH_SIZE + 1];
};

static bool match_path(const void *key, const void *value, void *context)
{
	struct path_search *search = context;

	if (((const struct port_key *)key)->port != search->port)
		return false;
	memcpy(search->path, ((const struct port_state *)value)->path, UNIX_PATH_SIZE);
	if (!search->path[0])
		search->path[0] = '@'; /* the abstract namespace, as ss spells it */
	return false;
}

static void add_port(const struct port_row *row, const struct perfbpf_bpf *bpf,
		     struct profile *profile)
{
	struct port *port = vec_push(&profile->requests.ports);
	struct path_search search = { .port = row->port };
	int commonest = PROTOCOL_OPAQUE;

	for (int protocol = PROTOCOLS - 1; protocol > PROTOCOL_OPAQUE; protocol--)
		if (row->by_protocol[protocol] > row->by_protocol[commonest])
			commonest = protocol;
	if (row->port & PORT_UNIX)
		map_walk(bpf->maps.ports, match_path, &search);
	else
		port->port = row->port;
	port->path = profile_text(profile, search.path);
	port->protocol = profile_text(profile, PROTOCOL_GET(commonest, name));
	port->count = histogram_count(&row->histogram);
	port->response_ms = histogram_distribution(&row->histogram);
}

COMPARISON(ports_by_count, struct port,
	   DESCENDING(a->count, b->count) ?: ASCENDING(a->port, b->port))

void request_table_report(const struct request_table *table, const struct perfbpf_bpf *bpf,
			  struct profile *profile)
{
	struct requests *requests = &profile->requests;
	int64_t round_trips = 0;

	vec_for_each(row, &table->ports) {
		vec_for_each(bucket, &row->histogram.buckets)
			histogram_add(&requests->histogram, bucket);
		if (!row->port)
			continue;
		add_port(row, bpf, profile);
		for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
			if (PROTOCOL_GET(protocol, multiplexed))
				profile->traffic.multiplexed += row->by_protocol[protocol];
			if (PROTOCOL_GET(protocol, counts_round_trips))
				round_trips += row->by_protocol[protocol];
		}
	}
	vec_sort(&requests->ports, ports_by_count);
	requests->count = histogram_count(&requests->histogram);
	requests->untimed = MAX(table->untimed, 0);
	requests->seen = requests->count > 0;
	requests->response_ms = histogram_distribution(&requests->histogram);
	requests->unit = 2 * round_trips > requests->count ? UNIT_ROUND_TRIPS : UNIT_REQUESTS;
}

void request_table_free(struct request_table *table)
{
	vec_for_each(row, &table->ports)
		vec_free(&row->histogram.buckets);
	vec_free(&table->ports);
	table->untimed = 0;
}
