/* Reads the kernel's histograms of response times, by process and by listening socket. */
#pragma once

#include "bpf/protocol/table.h"
#include "collect/kernel/skeleton.h"
#include "collect/target/thread_table.h"
#include "collect/traces/batches.h"
#include "util/key_table.h"

struct port_row {
	__u32 port;
	int64_t by_protocol[PROTOCOLS];
	struct response_histogram histogram;
};

/* One process's round trips on one port, until their further requests have been added. */
struct source {
	struct bucket_key key;
	struct traffic_size seen;
};

struct request_table {
	VEC(struct port_row) ports;
	int64_t untimed, round_trips;
	int64_t multiplexed; /* round trips whose streams were not counted */
	double variance;     /* of the count of requests */
	double uncounted_ms; /* see evidence.in_flight_offset_s */
	struct key_table source_keys;
	VEC(struct source) sources;
};

void request_table_add(struct request_table *table, struct thread_table *threads,
		       const struct bucket_key *key, const struct bucket *raw);
/* For the buckets that have been added since the last call. */
void request_table_add_batches(struct request_table *table, struct thread_table *threads,
			       const struct batches *batches, bool of_interval);

/* Moves the buckets of exited processes, or of all, out of the kernel. */
void request_table_drain(struct request_table *table, const struct perfbpf_bpf *bpf,
			 struct thread_table *threads, bool all);
/* Fills profile->requests, but for their source. */
void request_table_report(const struct request_table *table, const struct perfbpf_bpf *bpf,
			  struct profile *profile);
void request_table_free(struct request_table *table);
