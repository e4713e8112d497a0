/* Reads the kernel's histograms of response times, by process and by listening socket. */
#pragma once

#include "bpf/protocol/table.h"
#include "collect/kernel/skeleton.h"
#include "collect/target/thread_table.h"

struct port_row {
	__u32 port;
	int64_t by_protocol[PROTOCOLS];
	struct response_histogram histogram;
};

struct request_table {
	VEC(struct port_row) ports;
	int64_t untimed;
};

struct response_bucket request_bucket_convert(const struct bucket_key *key,
					      const struct bucket *raw);
void request_table_add(struct request_table *table, struct thread_table *threads,
		       const struct bucket_key *key, const struct bucket *raw);
/* Moves the buckets of exited processes, or of all, out of the kernel. */
void request_table_drain(struct request_table *table, const struct perfbpf_bpf *bpf,
			 struct thread_table *threads, bool all);
/* Fills profile->requests, but for their source. */
void request_table_report(const struct request_table *table, const struct perfbpf_bpf *bpf,
			  struct profile *profile);
void request_table_free(struct request_table *table);
