/* Forks, execs and new mappings of code, from perf's records for the whole machine. */
#pragma once

#include "collect/stacks/map_record.h"
#include "util/error.h"

struct map_events;

struct map_events *map_events_open(struct error *err);
/* Readable when there are new events. */
int map_events_fd(const struct map_events *events);
/* Calls `handle` for the events up to a time of the kernel's clock, in order. */
void map_events_until(struct map_events *events, uint64_t time_ns,
		      void (*handle)(const struct map_event *event, void *context), void *context);
uint64_t map_events_lost(const struct map_events *events);
void map_events_close(struct map_events *events);
