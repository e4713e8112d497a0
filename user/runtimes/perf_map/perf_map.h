/* /tmp/perf-PID.map, in which a runtime names its JIT code. */
#pragma once

#include "binary/symbolize/address_names.h"

/* `names` are in ascending order of address. Of entries that overlap, the last wins. */
void perf_map_resolve(int fd, struct address_name *names, size_t count);
