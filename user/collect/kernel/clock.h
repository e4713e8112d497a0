#pragma once

#include <time.h>

#include "collect/kernel/procfs.h"
#include "util/clock.h"

/* The clock of BPF programs and perf records: CLOCK_MONOTONIC outside any time namespace. */
uint64_t kernel_clock_ns(void);
