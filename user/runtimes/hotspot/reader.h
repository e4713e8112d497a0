/* Reads HotSpot's frames, locks and count of pauses. */
#pragma once

#include "runtimes/vm/vm.h"

#define OLDEST_HOTSPOT 11
#define NEWEST_HOTSPOT 25

extern const struct vm_reader hotspot_reader;
