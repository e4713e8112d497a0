#pragma once

#include "util/error.h"

/* Whether a collector could be opened, given a target: perfbpf has the privileges and the kernel.
 */
int collector_check_readiness(struct error *err);
