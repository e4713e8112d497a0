/* /debug/pprof/: a client waits until the profiler has its answer, unless it wants totals. */
#pragma once

#include "serve/pprof/request.h"
#include "serve/pprof/totals.h"

struct pprof_routes {
	struct profiler profiler;
	VEC(struct pprof_client *) clients;
	struct totals totals[TOTALS_COUNT];
	bool closed;
};

/* For any path under PPROF_PREFIX. */
void pprof_routes_answer(struct pprof_routes *routes, struct http_client *connection,
			 const char *path);
/* Answers those who can be. */
void pprof_routes_step(struct pprof_routes *routes);
/* Whether it needs another step soon. */
bool pprof_routes_are_busy(const struct pprof_routes *routes);
/* Tells those who wait. Call it before http_close(). */
void pprof_routes_close(struct pprof_routes *routes);
