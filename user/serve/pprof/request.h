/* What a request under /debug/pprof/ asks for, by its path, its query and who sends it. */
#pragma once

#include "serve/http/http.h"
#include "serve/pprof/order.h"

#define PPROF_PREFIX "/debug/pprof/"

enum totals_index {
	TOTALS_BLOCK,
	TOTALS_HEAP,
	TOTALS_COUNT
};

struct profile_kind {
	const char *name;
	const char *view; /* NULL for one of Go's that perfbpf has no source for */
	const struct stack_source *types;
	const struct stack_source *totals_types; /* NULL if it is never cumulative */
	enum totals_index totals;
};

struct pprof_request {
	const struct profile_kind *kind;
	bool from_scraper, cumulative;
	struct order order; /* unless it is cumulative */
};

/* STATUS_OK, or the status to refuse it with. */
enum http_status pprof_request_read(const struct http_client *client, const char *path,
				    struct pprof_request *request, struct error *err);
