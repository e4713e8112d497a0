/* The CPUs on which perf events can be opened. */
#pragma once

#include <stdbool.h>

#include "util/vec.h"

#define POSSIBLE_CPUS "/sys/devices/system/cpu/possible"

typedef VEC(int) cpu_vec;

/* Of a list such as "0-3,8". */
bool cpu_list_has(const char *list, unsigned int cpu);
/* In rising order: those of the list in that file that are online now. The caller frees it. */
cpu_vec cpus_online(const char *possible_path);
