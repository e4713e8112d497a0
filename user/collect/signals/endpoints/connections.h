/* The connections that events have told of, each with its decoder. */
#pragma once

#include "collect/signals/endpoints/work.h"

/* A call to an upstream that has had no reply. */
struct open_call {
	uint64_t id; /* the decoder's */
	struct call_sum sum;
	struct work *work;
	uint64_t began_ns;
};

struct connection {
	uint32_t serial;
	struct decoder *decoder;
	enum decoder_state states[2]; /* by side */
	bool resumed;		      /* and the client has not spoken since */
	bool has_plaintext;
	uint64_t seen_ns;
	/* An accepted one. */
	VEC(struct span *) spans; /* oldest first */
	struct traced_path path;  /* for the next write, if `has_path` */
	bool has_path;
	uint32_t
		since_batch; /* 1 more than the round trips since one with several requests, or 0 */
	/* One to an upstream. */
	struct title_book *peer;
	VEC(struct open_call) calls; /* oldest first */
	struct open_call last;	     /* whose reply may go on; it has no work if there is none */
	uint64_t returned_ns;
	UT_hash_handle hh;
};

struct connections {
	struct ledger *ledger;
	struct connection *table;
};

struct connection *connections_find(const struct connections *connections,
				    const struct trace_event *event);
struct connection *connections_get(struct connections *connections,
				   const struct trace_event *event);

/* Gives the event's bytes to the decoder, unless they are encrypted. */
void connection_feed(struct connection *connection, const struct trace_event *event, enum side side,
		     const struct decoder_sink *sink);

/* At a round trip's first bytes. Returns whether what was open will now get no reply. */
bool connection_resume(struct connection *connection, const struct trace_event *event);

/* For a request of which the decoder has told nothing. */
const struct title *connection_nameless(const struct connection *connection, struct titles *titles,
					struct title_book *book, const struct trace_event *event);

void connection_drop_span(struct ledger *ledger, struct connection *connection, size_t index);
void connection_drop_calls(struct ledger *ledger, struct connection *connection);

void connections_close(struct connections *connections, struct connection *connection);

/* Ends the replies that have paused for long; with UINT64_MAX, closes all. */
void connections_sweep(struct connections *connections, uint64_t now_ns);
