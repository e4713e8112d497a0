#include "collect/signals/requests/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/map_walk.h"
#include "collect/traces/times.h"
#include "util/units.h"

static struct port_row *port_row(struct request_table *table, __u32 port)
{
	vec_for_each(row, &table->ports)
		if (row->port == port)
			return row;

	struct port_row *row = vec_push(&table->ports);

	row->port = port;
	return row;
}

static void add_requests(struct request_table *table, struct thread_table *threads,
			 const struct bucket_key *key, const struct response_bucket *bucket)
{
	struct port_row *row = port_row(table, key->port);

	row->by_protocol[key->protocol] += bucket->count;
	histogram_add(&row->histogram, bucket);
	histogram_add(&thread_table_member(threads, key->process_id)->histogram, bucket);
}

static struct source *source_of(struct request_table *table, struct bucket_key key)
{
	key.bucket = 0;
	table->source_keys = table->sources.len ? table->source_keys : KEY_TABLE(key, NO_INDEX);
	uint32_t index = key_table_add(&table->source_keys, &key);

	if (index == table->sources.len)
		vec_push(&table->sources)->key = key;
	return &table->sources.items[index];
}

void request_table_add(struct request_table *table, struct thread_table *threads,
		       const struct bucket_key *key, const struct bucket *raw)
{
	struct response_bucket bucket = request_bucket_convert(key, raw);

	if (key->protocol >= PROTOCOLS)
		return;
	source_of(table, *key)->seen.bytes += (double)raw->bytes;
	/* A bucket is empty when its requests have moved on, with later writes of their replies. */
	if (bucket.count <= 0)
		return;
	table->round_trips += bucket.count;
	source_of(table, *key)->seen.round_trips += (double)bucket.count;
	if (key->by_streams) {
		table->uncounted_ms += bucket.total_ms;
		return;
	}
	table->uncounted_ms -= PROTOCOL_GET(key->protocol, datagrams) ? bucket.total_ms : 0;
	table->untimed += MIN((int64_t)raw->untimed, bucket.count);
	table->multiplexed += PROTOCOL_GET(key->protocol, multiplexed) ? bucket.count : 0;
	add_requests(table, threads, key, &bucket);
}

static void forget_sources(struct request_table *table)
{
	key_table_free(&table->source_keys);
	vec_free(&table->sources);
}

void request_table_add_batches(struct request_table *table, struct thread_table *threads,
			       const struct batches *batches, bool of_interval)
{
	vec_for_each(source, &table->sources) {
		struct response_histogram extra = { 0 };

		table->variance +=
			batches_apply(batches, of_interval, source->key, source->seen, &extra);
		vec_for_each(bucket, &extra.buckets) {
			add_requests(table, threads, &source->key, bucket);
			table->uncounted_ms -= bucket->total_ms;
		}
		vec_free(&extra.buckets);
	}
	forget_sources(table);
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
		for (int protocol = 0; protocol < PROTOCOLS; protocol++)
			if (PROTOCOL_GET(protocol, counts_round_trips))
				round_trips += row->by_protocol[protocol];
	}
	vec_sort(&requests->ports, ports_by_count);
	requests->count = histogram_count(&requests->histogram);
	requests->count_error = llround(SIGMAS_95 * sqrt(table->variance));
	requests->round_trips = table->round_trips;
	requests->slow_from_ms = histogram_slow_from_ms(&requests->histogram);
	profile->traffic.multiplexed = table->multiplexed;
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
	forget_sources(table);
	*table = (struct request_table){ 0 };
}
