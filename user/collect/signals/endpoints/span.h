/* What is known of a traced round trip, and of work that may prove to be for one. */
#pragma once

#include "bpf/request/types.h"
#include "collect/signals/endpoints/titles.h"

/* The calls of one name to one upstream. */
struct call_sum {
	const struct title *title;
	uint32_t calls, round_trips, errors;
	uint32_t mark; /* of the stack of one of them, or 0 */
	uint64_t ns;
};

struct taken_stack {
	uint32_t mark;
	uint64_t time_ns;
};

/* Running, calls and stacks that belong together. It lives for as long as anything holds it. */
struct work {
	int holds;
	struct span *span;   /* NULL while it is not known whose it is */
	struct work *merged; /* it has proved to be that one's, and what comes for it goes there */
	struct work *hint;   /* whose it is, unless a reply says otherwise */
	struct title_book *service;
	bool for_requests; /* even if it is never learned for which */
	bool handed_back;
	uint32_t weight; /* of the burst that it began in */
	uint64_t began_ns, ended_ns;
	uint64_t cpu_ns, unsure_ns; /* the second is part of the first */
	VEC(struct call_sum) calls;
	VEC(struct taken_stack) stacks;
};

/* One request of a round trip. */
struct span_member {
	uint64_t id; /* the decoder's */
	const struct title *title;
	uint64_t replied_ns; /* or 0 */
	enum outcome outcome;
};

/* A round trip; or on a connection that is counted by streams, those that one read has begun. */
struct span {
	struct work work;
	struct bucket_key key;
	uint32_t round_trip, burst;
	uint32_t stands_for;	      /* by the draw at its answer */
	uint32_t drawn;		      /* by one at its read, or NO_EARLY_DRAW */
	uint64_t arrived_ns, read_ns; /* 0 until its read has been told */
	uint64_t last_arrived_ns;     /* of the bytes of its first read */
	uint64_t answered_ns;	      /* the last write of its reply so far, or 0 */
	VEC(struct span_member) members;
	size_t unreplied;
	uint64_t decoded_bytes, bytes; /* of its reads */
	const struct title *nameless;  /* what it goes by if it has no members */
	bool is_open, late, has_tasks;
	bool pipelined; /* earlier ones on its connection had several requests */
	bool crowded;	/* other streams were open beside its own */
	bool whole;	/* all the work for it was seen */
	bool straight, has_path;
	struct traced_path path;
};
