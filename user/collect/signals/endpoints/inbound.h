/* Turns the events of an accepted connection into round trips and their requests. */
#pragma once

#include "collect/signals/endpoints/connections.h"

/* For a read, a write or a mark. Returns whose it is, held, or NULL. */
struct work *inbound_take(struct connections *connections, struct title_book *service,
			  const struct trace_event *event);

/* The bytes of the event are the path of the write that follows. */
void inbound_take_path(struct connections *connections, const struct trace_event *event);
