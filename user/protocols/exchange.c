#include "protocols/exchange.h"

#include <stdlib.h>

#include "util/alloc.h"

struct open_request *exchange_at(struct exchange *exchange, uint32_t index)
{
	if (index >= exchange->count)
		return NULL;
	return &exchange->open[(exchange->first + index) & (exchange->capacity - 1)];
}

static void grow(struct exchange *exchange)
{
	uint32_t count = exchange->count;
	struct open_request *open = xcalloc(2 * count, sizeof(*open));

	for (uint32_t i = 0; i < count; i++)
		open[i] = *exchange_at(exchange, i);
	exchange_forget_requests(exchange);
	exchange->open = open;
	exchange->count = count;
	exchange->capacity = 2 * count;
}

static void add(struct exchange *exchange, struct open_request request)
{
	if (exchange->by_key && exchange->count == MOST_OPEN_BY_KEY) {
		exchange->first++;
		exchange->count--;
	}
	/* Without its place in the order, no later reply could be matched. */
	if (exchange->count == MOST_OPEN_IN_ORDER && exchange->server.state == DECODER_IN_STEP)
		exchange->server.state = DECODER_OUTRUN;
	if (exchange->server.state != DECODER_IN_STEP)
		return;
	if (exchange->count == exchange->capacity)
		grow(exchange);
	*exchange_at(exchange, exchange->count++) = request;
}

void exchange_request(struct exchange *exchange, struct decoded_request request, uint8_t kind,
		      uint32_t key)
{
	request.id = exchange->next_id++;
	request.protocol = exchange->protocol;
	if (!request.no_reply)
		add(exchange, (struct open_request){ request.id, key, kind, OUTCOME_OK, false });
	exchange->sink->request(exchange->sink->context, &request);
}

void exchange_mark(struct exchange *exchange, uint8_t kind)
{
	add(exchange, (struct open_request){ .kind = kind, .answered = true });
}

struct open_request *exchange_find(struct exchange *exchange, uint32_t key)
{
	for (uint32_t i = 0; i < exchange->count; i++)
		if (exchange_at(exchange, i)->key == key)
			return exchange_at(exchange, i);
	return NULL;
}

void exchange_answer(struct exchange *exchange, struct open_request *request, enum outcome outcome)
{
	if (!request || request->answered)
		return;
	request->answered = true;
	exchange->sink->reply(exchange->sink->context, request->id, outcome);
}

void exchange_finish(struct exchange *exchange, struct open_request *request, enum outcome outcome)
{
	if (!request)
		return;
	exchange_answer(exchange, request, outcome);

	uint32_t index = (request - exchange->open - exchange->first) & (exchange->capacity - 1);

	for (; index; index--)
		*exchange_at(exchange, index) = *exchange_at(exchange, index - 1);
	exchange->first++;
	exchange->count--;
}

void exchange_forget_requests(struct exchange *exchange)
{
	if (exchange->open != exchange->few)
		free(exchange->open);
	exchange->open = exchange->few;
	exchange->capacity = ARRAY_LEN(exchange->few);
	exchange->first = exchange->count = 0;
}
