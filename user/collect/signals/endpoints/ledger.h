/* Sums the traced requests by name. */
#pragma once

#include "collect/signals/endpoints/span.h"
#include "collect/traces/batches.h"
#include "collect/traces/marks.h"
#include "util/key_table.h"

#define ALL_REQUESTS UINT32_MAX /* in place of an upstream's title */
#define KEPT_CALL_STACKS 8

struct account_key {
	uint32_t title;
	uint32_t port;
	uint32_t sampled; /* so its figures are to be scaled to the kernel side's count */
};

/* Every figure is a sum of weights, or weighted. */
struct account {
	struct response_histogram histogram;
	double judged, errors; /* the first had a status that could be read */
	double variance;       /* of its count */
	uint64_t draws, last_draw;
	double in_last_draw;
	/* Of the requests for which all work was seen; `traced` is their plain number. */
	int64_t traced;
	double whole, with_tasks, cpu_s, cpu_squares, unsure_s;
	double unanswered_cpu_s;
};

struct call_total_key {
	uint32_t account, title, bucket;
};

struct call_total {
	double calls, round_trips, errors, ms;
	uint32_t most_calls; /* of one request */
	uint32_t marks[KEPT_CALL_STACKS];
};

struct wait_key {
	uint32_t account;
	struct bucket_cause_key share;
};

struct wait_total {
	__u64 ns[STAGES];
};

struct ledger {
	struct titles titles;
	struct marks *marks;
	struct batches *batches;
	struct key_table account_keys, call_keys, wait_keys;
	VEC(struct account) accounts; /* a label has the index plus FIRST_ACCOUNT */
	VEC(struct call_total) calls;
	VEC(struct wait_total) waits;
	uint64_t draws;	 /* round trips that were counted */
	int64_t dropped; /* requests for which there was no room */
};

void ledger_init(struct ledger *ledger, struct marks *marks, struct batches *batches);

/* A stream, as soon as it has ended. */
void ledger_add_stream(struct ledger *ledger, const struct span *span,
		       const struct span_member *member);
/* When nothing more can come for it. */
void ledger_add_span(struct ledger *ledger, const struct span *span);
/* Work that was never tied to a request. */
void ledger_add_unowned(struct ledger *ledger, const struct work *work);

/* Keeps the titles. */
void ledger_clear(struct ledger *ledger);
void ledger_free(struct ledger *ledger);
