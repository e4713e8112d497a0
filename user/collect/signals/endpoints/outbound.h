/* Turns the events of a connection to an upstream into the calls of the requests that made them. */
#pragma once

#include "collect/signals/endpoints/connections.h"

void outbound_take_call(struct connections *connections, const struct trace_event *event,
			struct work *caller);

/* Returns whose reply it is, held, or NULL. */
struct work *outbound_take_return(struct connections *connections, const struct trace_event *event);
