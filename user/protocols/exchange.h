/* What a protocol is lent: the two sides, and the requests that wait for their replies. */
#pragma once

#include "protocols/stream.h"

#define MOST_OPEN_IN_ORDER 4096
#define MOST_OPEN_BY_KEY 1024

struct open_request {
	uint64_t id;
	uint32_t key; /* these three are the protocol's to use */
	uint8_t kind;
	uint8_t outcome;
	bool answered;
};

struct exchange {
	const struct decoder_sink *sink;
	const char *protocol;
	bool by_key; /* replies name their requests, and come in any order */
	struct stream client, server;
	uint64_t next_id;
	/* A ring, from the oldest. */
	struct open_request *open;
	uint32_t first, count, capacity;
	struct open_request few[2];
};

/* Tells the sink, and opens the request unless no reply will be seen. */
void exchange_request(struct exchange *exchange, struct decoded_request request, uint8_t kind,
		      uint32_t key);
/* Opens a place in the order of replies for something that is no request. */
void exchange_mark(struct exchange *exchange, uint8_t kind);

/* 0 is the oldest. NULL if there is none, which the functions below accept. */
struct open_request *exchange_at(struct exchange *exchange, uint32_t index);
struct open_request *exchange_find(struct exchange *exchange, uint32_t key);
/* Tells the sink, the first time only. The request stays open. */
void exchange_answer(struct exchange *exchange, struct open_request *request, enum outcome outcome);
/* Answers it, and closes it. */
void exchange_finish(struct exchange *exchange, struct open_request *request, enum outcome outcome);
void exchange_forget_requests(struct exchange *exchange);

/* For a connection that goes on in another protocol. */
static inline void exchange_abandon(struct exchange *exchange)
{
	exchange->client.state = exchange->server.state = DECODER_CONFUSED;
}

static inline struct decoded_request named(const char *name)
{
	return (struct decoded_request){ .name = name };
}

static inline struct decoded_request unnamed(enum unnamed why)
{
	return (struct decoded_request){ .unnamed = why };
}

static inline enum outcome error_if(bool failed)
{
	return failed ? OUTCOME_ERROR : OUTCOME_OK;
}
