#pragma once

#include <time.h>

#include "collect/kernel/procfs.h"
#include "util/clock.h"

/* The clock of BPF programs and perf records: CLOCK_MONOTONIC outside any time namespace. */
uint64_t kernel_clock_ns(void);
/* Of all its threads, living and dead; 0 if it is gone. */
uint64_t process_cpu_ns(pid_t pid);
