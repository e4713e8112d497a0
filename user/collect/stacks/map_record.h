/* One of perf's records, with its time at the end. */
#pragma once

#include <linux/perf_event.h>

#include "binary/elf/mappings.h"

enum map_event_kind {
	MAP_EVENT_FORK,
	MAP_EVENT_EXEC,
	MAP_EVENT_MAP,
	MAP_EVENT_EXIT,
	MAP_EVENT_OVERFLOW, /* events were lost */
};

struct map_event {
	enum map_event_kind kind;
	uint64_t time_ns;
	pid_t pid, parent;
	struct mapping mapping;
};

/* False if the record tells no event. The caller frees the mapping's path. Adds to `lost`. */
bool map_record_parse(const struct perf_event_header *header, struct map_event *event,
		      uint64_t *lost);
