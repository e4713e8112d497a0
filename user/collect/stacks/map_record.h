/* One of perf's records, with its time at the end. */
#pragma once

#include <linux/perf_event.h>

#include "collect/stacks/map_events.h"

/* False if the record tells no event. The caller frees the mapping's path. Adds to `lost`. */
bool map_record_parse(const struct perf_event_header *header, struct map_event *event,
		      uint64_t *lost);
