/*
 * For which request each thread, goroutine or task of asyncio works. docs/endpoints.md has the
 * rules.
 */
#pragma once

#include "collect/signals/endpoints/work.h"

struct actors {
	struct ledger *ledger;
	struct actor *table;
};

/* The work that the event's actor is doing, which is begun if there is none. */
struct work *actors_work(struct actors *actors, struct title_book *service,
			 const struct trace_event *event);

/*
 * Gives away the segment that the event ends, and turns its actor to what comes next. `subject` is
 * whose connection it has used, or NULL if that is not known.
 */
void actors_take(struct actors *actors, struct title_book *service, const struct trace_event *event,
		 struct work *subject);

/* Forgets those that have been quiet for long; with UINT64_MAX, all. */
void actors_sweep(struct actors *actors, uint64_t now_ns);
