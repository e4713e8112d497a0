/* Takes the kernel side's events, in their order, and fills the ledger. It does no I/O. */
#pragma once

#include "collect/signals/endpoints/actors.h"
#include "collect/signals/endpoints/connections.h"

struct tracer {
	struct ledger ledger;
	struct actors actors;
	struct connections connections;
};

void tracer_init(struct tracer *tracer, struct marks *marks, struct batches *batches);

/* The event's bytes follow it. */
void tracer_take(struct tracer *tracer, const struct trace_event *event);

/* Enters what has been quiet for long; with UINT64_MAX, everything. */
void tracer_sweep(struct tracer *tracer, uint64_t now_ns);

void tracer_free(struct tracer *tracer);
