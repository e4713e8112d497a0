#pragma once

#include "collect/collector.h"

/* Reads an interval if one is due and the caller takes none. Returns when the next will be. */
uint64_t collector_step_intervals(struct collector *collector, uint64_t now_ns);
